// What a drag does. Each gesture takes where it began, and returns what to do as it goes and ends.

import { clamp } from "./camera.js";
import { newKey } from "./link.js";
import { moved, rectangle, stroke } from "./shapes.js";

const hasArea = ({ box }) => box[0] < box[2] && box[1] < box[3];
const cornerNear = (point, size) => point.map((at, axis) => clamp(Math.round(at), 0, size[axis]));

export function drawRectangle({ marks, plane, scene }, start) {
  const [key, classId] = [newKey(), marks.classId];
  return {
    drag(point) {
      const corners = [start, point].flatMap((each) => cornerNear(each, scene.size));
      marks.draft = [key, rectangle(corners, { classId, plane })];
    },
    drop(shape) {
      if (!hasArea(shape)) return;
      marks.edit("add_rectangle", { key, class_id: classId, plane, box: shape.box }, shape);
    },
  };
}

export function drawStroke({ marks, plane, brush: width, camera }, start) {
  const [key, classId] = [newKey(), marks.classId];
  const points = [];
  const drag = (point) => {
    const centre = point.map((at) => Math.floor(at) + 0.5);
    const last = points.at(-1);
    const step = last ? Math.hypot(centre[0] - last[0], centre[1] - last[1]) : Infinity;
    if (step * camera.zoom >= 2) points.push(centre);
    marks.draft = [key, stroke([...points], { classId, plane, width })];
  };
  drag(start);
  return {
    drag,
    drop: (shape) =>
      marks.edit("add_stroke", { key, class_id: classId, plane, points, width }, shape),
  };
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
