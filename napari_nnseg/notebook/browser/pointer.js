// The mouse, pen or finger on the picture: picks a gesture, and feeds it.

import {
  drawOutline,
  drawRectangle,
  drawStroke,
  moveSelection,
  pan,
  resizeSelection,
  useObjectTool,
} from "./gestures.js";
import { isAt, sidesAt } from "./shapes.js";

// A press that strays fewer page pixels than this is a click.
const CLICK = 3;
const ONLY_DRAWING = { brush: drawStroke, outline: drawOutline };

function shapeAt({ marks, camera }, point) {
  return marks.visible.findLast(([, shape]) => isAt(shape, point, camera.zoom))?.[0] ?? null;
}

// The cursor at a point, and how to begin the gesture that a press there starts.
function offerAt(view, point, panning) {
  const { marks, tool, camera } = view;
  if (panning || view.spaceHeld) return ["grab", () => pan(view, point)];
  const own = tool in view.scene.objectTools ? useObjectTool : ONLY_DRAWING[tool];
  if (own) return ["crosshair", () => (marks.select(null), own(view, point))];
  const sides = marks.selection && sidesAt(marks.selection, point, camera.zoom);
  if (sides) {
    const compass = sides.map((side) => "wnes"[side] ?? "").reverse();
    return [`${compass.join("")}-resize`, () => resizeSelection(view, sides)];
  }
  const onSelection = marks.selection && isAt(marks.selection, point, camera.zoom);
  const key = onSelection ? marks.selected : tool === "move" && shapeAt(view, point);
  if (key) return ["move", () => (marks.select(key), moveSelection(view, point))];
  if (tool === "move") return ["grab", () => pan(view, point)];
  return ["crosshair", () => (marks.select(null), drawRectangle(view, point))];
}

export function listenToPointer(view) {
  const { camera, marks, stage } = view;
  const { canvas } = stage;
  const onScreen = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  let press = null;

  view.abandonGesture = () => {
    press = marks.draft = null;
    view.set();
  };

  view.watch(() => view.polygon && view.polygon.tool !== view.tool && view.polygon.finish());

  canvas.onpointerdown = (event) => {
    if (press || event.button > 1) return;
    view.focus();
    canvas.setPointerCapture(event.pointerId);
    const start = onScreen(event);
    const [, begin] = offerAt(view, camera.toImage(start), event.button === 1);
    press = { start, id: event.pointerId, gesture: begin(), dragged: false };
    view.set();
  };

  // The notebook would take the focus, select cells, or start dragging this one.
  canvas.onmousedown = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };

  canvas.onpointermove = (event) => {
    const at = onScreen(event);
    stage.pointer = camera.toImage(at);
    if (!press) {
      canvas.style.cursor = offerAt(view, stage.pointer)[0];
    } else if (event.pointerId === press.id) {
      press.dragged ||= Math.hypot(at[0] - press.start[0], at[1] - press.start[1]) >= CLICK;
      if (press.dragged) press.gesture.drag?.(stage.pointer);
    }
    if (press || view.tool === "brush" || view.polygon) view.set();
  };

  canvas.onpointerup = (event) => {
    if (event.pointerId !== press?.id) return;
    if (marks.draft) press.gesture.drop(marks.draft[1]);
    else if (press.gesture.release) press.gesture.release(press.dragged);
    else if (!press.dragged) marks.select(shapeAt(view, camera.toImage(press.start)));
    view.abandonGesture();
  };

  canvas.onpointercancel = view.abandonGesture;

  canvas.onpointerleave = () => {
    stage.pointer = null;
    view.set();
  };

  // Until the widget is clicked, the wheel goes on scrolling the notebook.
  const wheel = (event) => {
    if (!event.ctrlKey && !event.metaKey && !canvas.closest(".nnseg:focus-within")) return;
    event.preventDefault();
    event.stopPropagation();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    camera.zoomBy(2 ** (-pixels / 300), onScreen(event));
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
}
