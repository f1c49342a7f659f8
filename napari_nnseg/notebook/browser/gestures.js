// What a press does. Each gesture takes where it began, and returns what to do as the pointer is
// dragged, and either with the draft that is dropped or when it is released.

import { clamp } from "./camera.js";
import { newKey } from "./link.js";
import { chooseObject } from "./objects.js";
import { Polygon } from "./polygon.js";
import { moved, rectangle, stroke } from "./shapes.js";

const hasArea = ({ box }) => box[0] < box[2] && box[1] < box[3];
const cornerNear = (point, size) => point.map((at, axis) => clamp(Math.round(at), 0, size[axis]));

export function drawRectangle(view, start) {
  const { marks, scene } = view;
  const key = newKey();
  let look = null;
  return {
    drag(point) {
      look ??= { ...marks.beginShape(), drawnAs: "rectangle" };
      const corners = [start, point].flatMap((each) => cornerNear(each, scene.size));
      marks.draft = [key, rectangle(corners, look)];
    },
    drop(shape) {
      if (hasArea(shape)) marks.add(key, shape);
      else view.set({ complaint: "That rectangle holds no pixel of the image." });
    },
  };
}

function drawLine({ marks, camera }, start, look, drop) {
  const [key, points] = [newKey(), []];
  const drag = (point) => {
    const centre = point.map((at) => Math.floor(at) + 0.5);
    const last = points.at(-1);
    const step = last ? Math.hypot(centre[0] - last[0], centre[1] - last[1]) : Infinity;
    if (step * camera.zoom >= 2) points.push(centre);
    marks.draft = [key, stroke([...points], look)];
  };
  drag(start);
  return { drag, drop: (shape) => drop(key, shape) };
}

export function drawStroke(view, start) {
  const look = { ...view.marks.beginShape(), width: view.brush, drawnAs: "stroke" };
  return drawLine(view, start, look, (key, shape) => view.marks.add(key, shape));
}

export function drawOutline(view, start) {
  const { marks } = view;
  view.polygon ??= new Polygon(view, { ...marks.beginShape(), drawnAs: "outline" }, (shape) =>
    marks.add(newKey(), shape),
  );
  return view.polygon.press(start);
}

export function useObjectTool(view, start) {
  const { tool, plane, kind, marks, link } = view;
  // Such a shape belongs to no part, and is shown only until the kernel has taken it.
  const look = { classId: 0, plane, width: 0 };
  const use = (points, shape) => {
    const fields = { action: "use", tool, points, plane, kind, class_id: marks.classId };
    link.command("objects", fields, shape);
  };
  if (tool === "add") {
    view.polygon ??= new Polygon(view, look, (shape) => use(shape.rings[0], shape));
    return view.polygon.press(start);
  }
  if (tool === "split" || tool === "merge") {
    return drawLine(view, start, look, (_, shape) => use(shape.lines[0], shape));
  }
  const click = () => {
    if (tool !== "find") return use([start], stroke([start], look));
    view.set({ list: "Object table" });
    chooseObject(view, "find", { point: start, plane });
  };
  // These tools only click, so a drag pans.
  return { ...pan(view, start), release: (dragged) => dragged || click() };
}

export function moveSelection({ marks }, start) {
  const { selected: key, selection: original } = marks;
  let by = [0, 0];
  return {
    drag(point) {
      by = point.map((at, axis) => Math.round(at - start[axis]));
      marks.draft = [key, moved(original, by)];
    },
    drop: (shape) => by.some(Boolean) && marks.edit("move", { key, by }, shape),
  };
}

export function resizeSelection({ marks, scene }, sides) {
  const { selected: key, selection: original } = marks;
  return {
    drag(point) {
      const [box, corner] = [[...original.box], cornerNear(point, scene.size)];
      sides.forEach((side, axis) => side !== null && (box[side] = corner[axis]));
      marks.draft = [key, rectangle(box, original)];
    },
    drop: (shape) => hasArea(shape) && marks.edit("resize", { key, box: shape.box }, shape),
  };
}

export function pan({ camera }, start) {
  return { drag: (point) => camera.pan(point.map((at, axis) => (at - start[axis]) * camera.zoom)) };
}
