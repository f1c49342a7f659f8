// How this view shows things: planes, channels, contrast and the overlay. None of it affects labels.

import { button, element, input, row, section, setChoices, update } from "./dom.js";
import { addressesIn } from "./tiles.js";

const STEPS = 1000;
const FIRST_SHOWN = 4;

export function planeSliders(view) {
  const sliders = view.scene.planeAxes.map(([axis, size], position) => {
    const slider = input("range", axis, { min: 0, max: size - 1, value: 0 });
    const number = element("output", {}, `0 / ${size - 1}`);
    slider.oninput = () => {
      number.value = `${slider.value} / ${size - 1}`;
      view.set({ plane: view.plane.with(position, Number(slider.value)) });
    };
    return Object.assign(row(axis, slider, number), { hidden: size === 1 });
  });
  // Marks on other planes are learned from too, so say where they are.
  const elsewhere = button("", "Go to the next plane with shapes", () => {
    const onImage = (plane) => plane.every((at, p) => at >= 0 && at < view.scene.planeAxes[p][1]);
    const planes = [
      view.plane,
      ...others()
        .map(({ plane }) => plane)
        .filter(onImage),
    ];
    planes.sort((a, b) => a.map((at, position) => at - b[position]).find(Boolean) ?? 0);
    const next = planes[(planes.indexOf(view.plane) + 1) % planes.length];
    sliders.forEach(({ control }, position) => {
      control.value = next[position];
      control.oninput();
    });
  });
  const others = () => [...view.marks.shapes.values()].filter(({ plane }) => !view.isOn(plane));
  view.watch(() => {
    const count = sliders.length && others().length;
    const textContent = `${count} shape${count === 1 ? "" : "s"} on other planes ›`;
    update(elsewhere, { textContent, hidden: !count });
  });
  return element("div", { className: "nnseg-planes" }, element("div", {}, ...sliders), elsewhere);
}

// Tick boxes for some channels, and the two ends of the contrast that they share.
function channelGroup(channels, changed) {
  const ticks = channels.map(({ name, position }) =>
    input("checkbox", name, { checked: position < FIRST_SHOWN, onchange: changed }),
  );
  const labels = channels.map(({ name, colour }, at) =>
    element(
      "label",
      { title: name },
      ticks[at],
      element("i", { style: `background: ${colour}` }),
      name,
    ),
  );
  const text = element("small");
  let [least, dark, bright, greatest] = [0, 0, 255, 255];
  const show = () => (text.textContent = [dark, bright].map((v) => +v.toPrecision(5)).join(" – "));
  const [low, high] = ["Black point", "White point"].map((label, end) =>
    input("range", label, {
      title: label,
      max: STEPS,
      oninput() {
        if (end) high.value = Math.max(high.value, +low.value + 1);
        else low.value = Math.min(low.value, high.value - 1);
        const [from, to] = [low, high].map(
          ({ value }) => least + ((greatest - least) * value) / STEPS,
        );
        [dark, bright] = end ? [dark, to] : [from, bright];
        show();
        changed();
      },
    }),
  );
  return {
    node: element(
      "div",
      { className: "nnseg-channel" },
      element("div", {}, ...labels, text),
      element("div", { className: "nnseg-contrast" }, low, high),
    ),
    setLimits(limits) {
      [least, dark, bright, greatest] = limits[channels[0].position];
      [low.value, high.value] = [dark, bright].map(
        (v) => (STEPS * (v - least)) / (greatest - least),
      );
      show();
    },
    shown: () =>
      channels
        .filter((_, at) => ticks[at].checked)
        .map(({ position, colour }) => [position, colour, dark, bright]),
  };
}

export function displayPanel(view) {
  const { scene, link, camera } = view;
  const channels = scene.channels.map((channel, position) => ({ ...channel, position }));
  const changed = () => view.set({ channels: groups.flatMap((group) => group.shown()) });
  const groups = (scene.rgb ? [channels] : channels.map((each) => [each])).map((each) =>
    channelGroup(each, changed),
  );
  const setLimits = (limits) => {
    groups.forEach((group) => group.setLimits(limits));
    changed();
  };

  let asking = false;
  const autoContrast = async () => {
    asking = true;
    const addresses = addressesIn(camera.bounds, camera.level, scene.spans, scene.size).slice(0, 9);
    const answer = await link.request("contrast", { plane: view.plane, addresses });
    asking = false;
    if (answer?.limits) setLimits(answer.limits);
    else if (answer) changed();
    view.set({ complaint: answer?.error });
  };
  if (scene.trueColour) setLimits([[0, 0, 255, 255]]);

  const output = element("select", {
    ariaLabel: "Output",
    onchange: () => link.send("settings", { output: output.value }),
  });
  link.on("settings", (settings) => setChoices(output, settings.outputs, settings.output));
  const shown = input("checkbox", "Show the overlay", {
    title: "Show the overlay. O steps through fill, outlines and none.",
    onchange: () => view.set({ overlayShown: shown.checked }),
  });
  const opacity = input("range", "Opacity", {
    max: 1,
    step: 0.01,
    value: view.opacity,
    oninput: () => view.set({ opacity: Number(opacity.value), overlayShown: true }),
  });
  view.watch(() => {
    update(shown, { checked: view.overlayShown });
    if (!view.channels && !asking && camera.screen[0]) autoContrast();
  });

  return section(
    "Display",
    row("Overlay", output, shown),
    row("Opacity", opacity),
    element("div", { className: "nnseg-list" }, ...groups.map(({ node }) => node)),
    button("Auto contrast", "Stretch the contrast to what is in view", autoContrast),
  );
}
