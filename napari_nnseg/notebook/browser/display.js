// How this view shows the result: which output, which classes, how strongly, and the colours' key.

import { contrastControls } from "./contrast.js";
import { element, input, row, section, setChoices, swatches, update } from "./dom.js";

function keyTo({ ramp, swatches: named }) {
  if (!ramp) return swatches(named ?? []);
  const bar = element("b", { role: "img", ariaLabel: "The colours from 0 to 1" });
  bar.style.background = `linear-gradient(to right, ${ramp})`;
  return ["0", bar, "1"];
}

export function displayPanel(view) {
  const { link } = view;
  const output = element("select", {
    ariaLabel: "Output",
    onchange() {
      view.set({ output: output.value });
      link.command("settings", { output: output.value });
    },
  });
  link.on("settings", (settings) => {
    setChoices(output, settings.outputs, settings.output);
    view.set({ output: settings.output });
  });
  const shown = input("checkbox", "Show the overlay", {
    title: "Show the overlay. O steps through fill, outlines and none.",
    onchange: () => view.set({ overlayShown: shown.checked }),
  });
  const only = element("select", {
    ariaLabel: "Class to show",
    onchange: () => view.set({ only: Number(only.value) }),
  });
  const onlyRow = Object.assign(row("Class", only), { hidden: true });
  const colours = element("div", { className: "nnseg-swatches nnseg-key" });
  const opacity = input("range", "Opacity", {
    max: 1,
    step: 0.01,
    oninput: () => view.set({ opacity: Number(opacity.value), overlayShown: true }),
  });

  let keyed = "";
  view.watch(() => {
    update(shown, { checked: view.overlayShown });
    update(opacity, { value: String(view.opacity) });
    const key = view.overlay.key;
    if (keyed === (keyed = JSON.stringify(key))) return;
    const classes = [[0, "all"], ...(key.classes ?? [])];
    if (key.classes && !classes.some(([id]) => id === view.only)) view.set({ only: 0 });
    const [ids, names] = [0, 1].map((field) => classes.map((each) => each[field]));
    setChoices(only, ids, view.only, names);
    onlyRow.hidden = !key.classes;
    colours.replaceChildren(...keyTo(key));
  });

  return section(
    "Display",
    row("Overlay", output, shown),
    onlyRow,
    colours,
    row("Opacity", opacity),
    ...contrastControls(view),
  );
}
