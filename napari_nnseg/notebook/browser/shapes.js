// The geometry of shapes, in the form that outlines.py sends: making, finding and drawing them.

// How near, in page pixels, the pointer must come to an outline or a handle.
const REACH = 6;
const HALO = "rgb(0 0 0 / 0.65)";
const paths = new WeakMap();

export function rectangle([x0, y0, x1, y1], rest) {
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  const ring = [
    [x0, y0],
    [x1, y0],
    [x1, y1],
    [x0, y1],
  ];
  return { width: 1, ...rest, box, rings: [ring], lines: [], resizable: true };
}

function boxAround(points) {
  const ends = (pick) => [0, 1].map((axis) => pick(...points.map((point) => point[axis])));
  return [...ends(Math.min), ...ends(Math.max)];
}

export function stroke(points, rest) {
  return { ...rest, box: boxAround(points), rings: [], lines: [points] };
}

export function enclosure(points, rest) {
  return { width: 1, ...rest, box: boxAround(points), rings: [points], lines: [] };
}

export function moved(shape, by) {
  const shift = (numbers) => numbers.map((at, index) => at + by[index % 2]);
  const [rings, lines] = [shape.rings, shape.lines].map((all) => all.map((one) => one.map(shift)));
  return { ...shape, box: shift(shape.box), rings, lines };
}

function pathsOf(shape) {
  if (!paths.has(shape)) {
    const [area, line] = [new Path2D(), new Path2D()];
    const trace = (path, points) => {
      path.moveTo(...points[0]);
      points.forEach((point) => path.lineTo(...point));
    };
    for (const ring of shape.rings) {
      trace(area, ring);
      area.closePath();
    }
    // A line of no length would not be drawn, and a point is one.
    for (const points of shape.lines) trace(line, [[points[0][0] + 0.01, points[0][1]], ...points]);
    paths.set(shape, { area, line });
  }
  return paths.get(shape);
}

const probe = new OffscreenCanvas(1, 1).getContext("2d");

export function isAt(shape, [x, y], zoom) {
  const reach = REACH / zoom;
  const [left, top, right, bottom] = shape.box;
  if (Math.max(left - x, x - right, top - y, y - bottom) > reach + shape.width) return false;
  const { area, line } = pathsOf(shape);
  Object.assign(probe, { lineWidth: reach, lineCap: "round", lineJoin: "round" });
  if (probe.isPointInPath(area, x, y, "evenodd") || probe.isPointInStroke(area, x, y)) return true;
  probe.lineWidth = shape.width + reach;
  return probe.isPointInStroke(line, x, y);
}

// For x and y, the index in `box` of the side under the pointer, or null; null if neither is.
export function sidesAt({ box, resizable }, point, zoom) {
  const reach = REACH / zoom;
  const near = point.every((at, axis) => at > box[axis] - reach && at < box[axis + 2] + reach);
  if (!resizable || !near) return null;
  const sides = point.map((at, axis) => {
    // The middle of a small rectangle is kept for moving it.
    const inward = Math.min(reach, (box[axis + 2] - box[axis]) / 4);
    return at < box[axis] + inward ? axis : at > box[axis + 2] - inward ? axis + 2 : null;
  });
  return sides.some((side) => side !== null) ? sides : null;
}

// The context's units are image pixels.
export function drawShape(context, shape, colour, zoom, selected) {
  const { area, line } = pathsOf(shape);
  const outline = (path, strokeStyle, lineWidth) =>
    Object.assign(context, { strokeStyle, lineWidth }).stroke(path);
  const edge = selected ? "#ffffff" : HALO;
  if (shape.rings.length) {
    context.fillStyle = `${colour}30`;
    context.fill(area, "evenodd");
    outline(area, edge, 4 / zoom);
    context.setLineDash(shape.part === "corrections" ? [5 / zoom, 5 / zoom] : []);
    outline(area, colour, 2 / zoom);
    context.setLineDash([]);
  }
  if (shape.lines.length) {
    const isDot = shape.lines.every((points) => points.length === 1);
    const width = Math.max(shape.width, (isDot ? 7 : 2) / zoom);
    outline(line, selected ? edge : "rgb(0 0 0 / 0.4)", width + 2 / zoom);
    outline(line, `${colour}d0`, width);
  }
}

// Above the shape's top left corner.
export function drawCaption(context, { box: [left, top] }, text, zoom) {
  context.save();
  context.translate(left, top);
  context.scale(1 / zoom, 1 / zoom);
  Object.assign(context, { font: "12px sans-serif", lineWidth: 3 });
  Object.assign(context, { fillStyle: "#ffffff", strokeStyle: "#000000" });
  context.strokeText(text, 4, -7);
  context.fillText(text, 4, -7);
  context.restore();
}

export function drawHandles(context, { box: [left, top, right, bottom] }, zoom) {
  const half = 3.5 / zoom;
  Object.assign(context, { fillStyle: "#ffffff", strokeStyle: HALO, lineWidth: 1 / zoom });
  for (const [x, y] of [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ]) {
    context.fillRect(x - half, y - half, 2 * half, 2 * half);
    context.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }
}
