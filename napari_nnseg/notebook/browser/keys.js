// Keys, while the focus is in the widget.

const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

function actionFor(view, event) {
  const { marks, camera } = view;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey) {
    const edit = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
    return edit && (() => marks.edit(edit));
  }
  if (event.altKey) return null;
  // By position, since some keyboards need Shift for digits.
  const digit = /^\d$/.test(key) ? key : event.code.match(/^Digit(\d)$/)?.[1];
  if (digit) return () => marks.chooseAt((Number(digit) + 9) % 10);
  if (event.target === view.stage.canvas) {
    if (key in ARROWS) return () => camera.pan(ARROWS[key].map((sign) => 64 * sign));
    if (key === " ") return () => view.set({ spaceHeld: true });
  }
  return {
    r: () => view.set({ tool: "rectangle" }),
    b: () => view.set({ tool: "brush" }),
    m: () => view.set({ tool: "move" }),
    c: () => marks.reclassSelection(),
    // Fill, outlines, none.
    o: () =>
      view.set({
        overlayShown: !view.overlayShown || !view.outlined,
        outlined: view.overlayShown && !view.outlined,
      }),
    n: () => view.inStudy && view.link.send("go", { by: event.shiftKey ? -1 : 1 }),
    y: () => view.inStudy && view.link.send("approve"),
    f: () => camera.fit(),
    "+": () => camera.zoomBy(2),
    "=": () => camera.zoomBy(2),
    "-": () => camera.zoomBy(0.5),
    Delete: () => marks.removeSelection(),
    Backspace: () => marks.removeSelection(),
    Escape: () => (view.abandonGesture(), marks.select(null)),
  }[key];
}

export function listenToKeys(view, root) {
  const keydown = (event) => {
    const path = event.composedPath();
    if (!path.includes(root)) return;
    const typing = path[0].matches("input[type=text], input[type=number], select");
    const action = !typing && actionFor(view, event);
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    // Saving still works. Other keys would cut, delete or run the cell, and lose what was drawn.
    if (!action && modified && event.key !== "Enter") return;
    event.stopPropagation();
    if (action) {
      event.preventDefault();
      action();
    } else if (typing && event.key === "Enter") {
      view.stage.canvas.focus({ preventScroll: true });
    }
  };
  // On the window and on the way down, to come before the notebook's own listeners.
  window.addEventListener("keydown", keydown, { capture: true, signal: view.closing.signal });
  root.onkeyup = (event) => event.key === " " && view.set({ spaceHeld: false });
  view.stage.canvas.onblur = () => view.set({ spaceHeld: false });
}
