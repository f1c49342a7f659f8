// A slider for each axis such as Z or T.

import { button, element, input, row, update } from "./dom.js";

export function planeSliders(view) {
  const { marks, scene } = view;
  const sliders = scene.planeAxes.map(([axis, size], position) => {
    const slider = input("range", axis, {
      max: size - 1,
      oninput: () => view.set({ plane: view.plane.with(position, Number(slider.value)) }),
    });
    const number = element("output");
    view.watch(() => {
      update(slider, { value: String(view.plane[position]) });
      update(number, { value: `${view.plane[position]} / ${size - 1}` });
    });
    return Object.assign(row(axis, slider, number), { hidden: size === 1 });
  });
  const others = () =>
    marks.editable.filter(([, shape]) => !view.isOn(shape.plane) && !marks.isOutside(shape));
  // Marks on other planes are learned from too, so say where they are.
  const elsewhere = button("", "Go to the next plane with shapes", () => {
    const planes = [view.plane, ...others().map(([, { plane }]) => plane)];
    planes.sort((a, b) => a.map((at, position) => at - b[position]).find(Boolean) ?? 0);
    view.set({ plane: planes[(planes.indexOf(view.plane) + 1) % planes.length] });
  });
  const hidden = sliders.every((each) => each.hidden);
  view.watch(() => {
    const count = hidden ? 0 : others().length;
    update(elsewhere, { textContent: `${count} shape${count === 1 ? "" : "s"} on other planes ›` });
    // It keeps its room, or a slider would change its width in mid-drag.
    update(elsewhere.style, { visibility: count ? "" : "hidden" });
  });
  const column = element("div", {}, ...sliders);
  return element("div", { className: "nnseg-planes", hidden }, column, elsewhere);
}
