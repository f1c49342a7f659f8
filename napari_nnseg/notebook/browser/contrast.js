// Which channels are shown, and between which values. None of it affects labels.

import { button, element, input } from "./dom.js";
import { addressesIn, retryDelay } from "./tiles.js";

const STEPS = 1000;
const FIRST_SHOWN = 4;
// A hot pixel must not squeeze all other values into the sliders' first step.
const REACH = 3;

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
  let [ends, range] = [[0, 255], null];
  const show = () => {
    range = [Math.min(range?.[0] ?? 0, ends[0]), Math.max(range?.[1] ?? 255, ends[1])];
    ends.forEach((value, end) => {
      sliders[end].value = (STEPS * (value - range[0])) / (range[1] - range[0]);
      fields[end].value = +value.toPrecision(5);
    });
  };
  const set = (end, value) => {
    const wanted = ends.with(end, value);
    if (wanted[0] < wanted[1]) ends = wanted;
    show();
    changed();
  };
  const sliders = ["Black point", "White point"].map((label, end) =>
    input("range", label, {
      title: label,
      max: STEPS,
      oninput() {
        const [low, high] = sliders.map(({ value }) => Number(value));
        const at = end ? Math.max(high, low + 1) : Math.min(low, high - 1);
        set(end, range[0] + ((range[1] - range[0]) * at) / STEPS);
      },
    }),
  );
  const fields = ["Black value", "White value"].map((label, end) =>
    input("number", label, {
      title: label,
      step: "any",
      onchange: () => set(end, fields[end].valueAsNumber),
    }),
  );
  return {
    node: element(
      "div",
      { className: "nnseg-channel" },
      element("div", {}, ...labels),
      element(
        "div",
        {},
        fields[0],
        element("div", { className: "nnseg-contrast" }, ...sliders),
        fields[1],
      ),
    ),
    setLimits(limits) {
      const [least, dark, bright, greatest] = limits[channels[0].position];
      const margin = REACH * (bright - dark);
      const reach = [Math.max(least, dark - margin), Math.min(greatest, bright + margin)];
      ends = [dark, bright];
      range = range ? [Math.min(range[0], reach[0]), Math.max(range[1], reach[1])] : reach;
      show();
    },
    shown: () =>
      channels
        .filter((_, at) => ticks[at].checked)
        .map(({ position, colour }) => [position, colour, ...ends]),
  };
}

export function contrastControls(view) {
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

  // With no plane, for the whole stack.
  const fit = async (plane) => {
    const { bounds, level } = camera;
    const addresses = addressesIn(bounds, level, scene.spans, scene.size).slice(0, 9);
    const answer = await link.request("contrast", { plane, addresses, bounds });
    if (answer?.limits) setLimits(answer.limits);
    view.set({ unreadable: answer?.error });
    return answer;
  };
  let [asking, failures] = [false, 0];
  view.watch(async () => {
    if (view.channels || asking || !camera.screen[0] || !link.hasRoom) return;
    asking = true;
    // One bad plane must not keep the others from being shown.
    const answer = await fit(failures ? view.plane : null);
    setTimeout(() => ((asking = false), view.set()), answer?.error ? retryDelay(++failures) : 0);
  });
  if (scene.trueColour) setLimits([[0, 0, 255, 255]]);

  return [
    element("div", { className: "nnseg-list" }, ...groups.map(({ node }) => node)),
    button("Auto contrast", "Stretch the contrast to what is in view", () => fit(view.plane)),
  ];
}
