// The buttons above the picture.

import { clamp } from "./camera.js";
import { button, element, input, update } from "./dom.js";

const CTRL = /Mac|iP/.test(navigator.platform) ? "Cmd" : "Ctrl";
const CORRECTING = "The model does not learn corrections.";
const TOOLS = [
  ["move", "Move", "Drag a shape to move it, or the image to pan (M)"],
  ["rectangle", "Rectangle", "Drag to draw; click a shape to select it (R)"],
  ["outline", "Outline", "Drag around a thing, or click its corners and then the first (L)"],
  ["brush", "Brush", "Drag to paint a stroke (B)"],
];

export function toolbar(view) {
  const { marks, camera } = view;
  const group = (...children) => element("div", { className: "nnseg-group" }, ...children);
  const tools = TOOLS.map(([tool, text, title]) => button(text, title, () => view.set({ tool })));
  const width = input("number", "Brush width", {
    title: "Brush width, in pixels of the image",
    min: 1,
    max: 9999,
    value: view.brush,
    onchange() {
      width.value = clamp(Math.round(width.value), 1, 9999);
      view.set({ brush: Number(width.value) });
    },
  });
  const correct = button(
    "Correct",
    "Paint over the labels, which the model does not learn; or go back to marking (X)",
    () => view.switchPart(),
  );
  const hint = element("small");
  const undo = button("Undo", `${CTRL}+Z`, () => marks.edit("undo"));
  const redo = button("Redo", `${CTRL}+Shift+Z`, () => marks.edit("redo"));
  const remove = button("Delete", "Delete the selected shape (Del)", () => marks.removeSelection());
  const reclass = button("Set class", "Give the selected shape the chosen class (C)", () =>
    marks.reclassSelection(),
  );
  const zoom = button("", "Show at 100%", () => camera.zoomBy(1 / camera.zoom));
  zoom.className = "nnseg-zoom";

  view.watch(() => {
    TOOLS.forEach(([tool], at) => update(tools[at], { ariaPressed: String(tool === view.tool) }));
    update(correct, { ariaPressed: String(view.part === "corrections") });
    update(hint, { textContent: view.part === "marks" ? "" : CORRECTING });
    update(undo, { disabled: !marks.canUndo && marks.saved });
    update(redo, { disabled: !marks.canRedo });
    update(remove, { disabled: !marks.selection });
    update(reclass, { disabled: !marks.canReclass });
    const percent = 100 * camera.zoom;
    update(zoom, { textContent: `${percent.toFixed(percent < 10 ? 1 : 0)}%` });
  });

  return element(
    "div",
    { className: "nnseg-toolbar" },
    group(...tools, width),
    correct,
    group(undo, redo),
    group(reclass, remove),
    hint,
    group(
      button("−", "Zoom out (−)", () => camera.zoomBy(0.5)),
      zoom,
      button("+", "Zoom in (+)", () => camera.zoomBy(2)),
      button("Fit", "Show the whole image (F)", () => camera.fit()),
    ),
  );
}
