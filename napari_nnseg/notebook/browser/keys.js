// Keys, while the focus is in the widget.

import { FIELDS } from "./focus.js";

const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

function actionFor(view, event) {
  const { marks, camera, polygon, link } = view;
  const remove = () => (polygon ? polygon.takeBack() : marks.removeSelection());
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey) {
    const edit = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
    if (edit === "undo" && polygon) return remove;
    return edit && (() => marks.edit(edit));
  }
  if (event.altKey) return null;
  // By position, since some keyboards need Shift for digits.
  const digit = /^\d$/.test(key) ? key : event.code.match(/^Digit(\d)$/)?.[1];
  if (digit) return () => marks.chooseAt((Number(digit) + 9) % 10);
  if (event.target === view.stage.canvas) {
    if (key in ARROWS) return () => camera.pan(ARROWS[key].map((sign) => 64 * sign));
    if (key === "Enter" && polygon) return () => polygon.finish();
    if (key === " ") return () => view.set({ spaceHeld: true });
  }
  return {
    r: () => view.set({ tool: "rectangle" }),
    b: () => view.set({ tool: "brush" }),
    l: () => view.set({ tool: "outline" }),
    x: () => view.switchPart(),
    m: () => view.set({ tool: "move" }),
    c: () => marks.reclassSelection(),
    // Fill, outlines, none.
    o: () =>
      view.set({
        overlayShown: !view.overlayShown || !view.outlined,
        outlined: view.overlayShown && !view.outlined,
      }),
    n: () => view.inStudy && link.command("study", { action: "go", by: event.shiftKey ? -1 : 1 }),
    y: () => view.inStudy && link.command("study", { action: "approve" }),
    f: () => camera.fit(),
    "+": () => camera.zoomBy(2),
    "=": () => camera.zoomBy(2),
    "-": () => camera.zoomBy(0.5),
    Delete: remove,
    Backspace: remove,
    Escape() {
      view.abandonGesture();
      marks.select(null);
      view.set({ polygon: null, object: null, complaint: "" });
    },
  }[key];
}

export function listenToKeys(view, root) {
  const keydown = (event) => {
    const path = event.composedPath();
    if (!path.includes(root)) return;
    // In a list too, a letter is a tool: it must not pick another method.
    const typing = path[0].matches(FIELDS);
    const action = !typing && view.link.connection !== "gone" && actionFor(view, event);
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    // Saving still works. Other keys would cut, delete or run the cell, and lose what was drawn.
    if (!action && modified && event.key !== "Enter") return;
    event.stopPropagation();
    if (action) {
      event.preventDefault();
      action();
    } else if (typing && ["Enter", "Escape"].includes(event.key)) {
      if (event.key === "Escape") restore(path[0]);
      view.focus();
    } else if (path[0].matches("select") && /^\S$/.test(event.key)) {
      event.preventDefault();
    }
  };
  let untyped = "";
  root.addEventListener("focusin", ({ target }) => (untyped = target.value));
  const restore = (field) => {
    field.value = untyped;
    field.dispatchEvent(new Event("input"));
  };
  // On the window and on the way down, to come before the notebook's own listeners.
  window.addEventListener("keydown", keydown, { capture: true, signal: view.closing.signal });
  root.onkeyup = (event) => event.key === " " && view.set({ spaceHeld: false });
  view.stage.canvas.onblur = () => view.set({ spaceHeld: false });
}
