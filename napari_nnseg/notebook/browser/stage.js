// The picture: the image, the result, the paint and the shapes, drawn from what the view holds.

import { overlaps } from "./camera.js";
import { element } from "./dom.js";
import { hollow } from "./outlines.js";
import { drawCaption, drawHandles, drawShape, stroke } from "./shapes.js";
import { TileLayer } from "./tiles.js";

// From here on single pixels can be seen, so tiles come without loss.
const EXACT_ZOOM = 1.5;
const NO_CLASS = "#eeeeee";

export class Stage {
  loaded = false;
  // Where the pointer is on the image, or null.
  pointer = null;
  #drawn = [];

  constructor(view) {
    this.view = view;
    this.image = new TileLayer(view, "image");
    this.paint = new TileLayer(view, "paint");
    this.canvas = element("canvas", { tabIndex: 0, ariaLabel: "The image, to draw on" });
    this.context = this.canvas.getContext("2d");
    this.frame = element("div", { className: "nnseg-stage" }, this.canvas);
    this.frame.style.height = `${view.scene.height}px`;
    const observer = new ResizeObserver(([{ contentRect }]) => {
      // A notebook hides cells that are far off screen.
      if (!contentRect.width) return;
      // A canvas that is stretched by a fraction of a pixel is blurred.
      const screen = [contentRect.width, contentRect.height].map(Math.floor);
      [this.canvas.style.width, this.canvas.style.height] = screen.map((side) => `${side}px`);
      view.camera.resize(screen);
    });
    observer.observe(this.frame);
    view.closing.signal.addEventListener("abort", () => observer.disconnect());
    view.watch(() => view.camera.screen[0] && this.#update());
  }

  #update() {
    const { camera, channels, marks, overlay, scene, opacity, outlined } = this.view;
    const exact = camera.zoom > EXACT_ZOOM;
    const layers = [[channels ? this.image.update(scene.spans, { channels, exact }) : [], 1]];
    if (overlay.picture && this.view.overlayShown) {
      layers.push([[overlay.picture], outlined ? 1 : opacity, outlined]);
    }
    const colours = marks.classes.map(({ colour }) => colour);
    const painted = marks.paint && this.view.part === "marks";
    if (painted) {
      const { spans, version } = marks.paint;
      layers.push([this.paint.update(spans, { version, colours }), 0.85]);
    }
    this.loaded = this.image.loaded && (!painted || this.paint.loaded);

    const shapes = marks.visible.filter(([, s]) => overlaps(s.box, camera.bounds, s.width));
    const brush = this.view.tool === "brush" && this.pointer;
    const { polygon, object } = this.view;
    const chosen = object && this.view.isOn(object.outline.plane) && object.outline;
    // Most changes, such as progress, leave the picture as it is, and drawing is the dear part.
    const parts = [
      [devicePixelRatio, camera.screen, camera.bounds, layers, shapes, colours, marks.selected],
      brush ? [brush, this.view.brush, marks.classId] : [],
      polygon ? [polygon.points, this.pointer] : [],
      [chosen, this.view.tool === "example"],
    ].flat(Infinity);
    if (parts.length === this.#drawn.length && parts.every((p, at) => p === this.#drawn[at]))
      return;
    this.#drawn = parts;
    this.#drawPictures(layers);
    this.#drawShapes(shapes, brush, chosen);
  }

  #drawPictures(layers) {
    const { canvas, context } = this;
    const { camera, scene } = this.view;
    const [width, height] = camera.screen.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    canvas.dataset.bounds = camera.bounds;
    context.clearRect(0, 0, width, height);
    context.save();
    context.beginPath();
    context.rect(...this.#onCanvas([0, 0, ...scene.size]));
    context.clip();
    for (const [pictures, alpha, outlined] of layers) {
      if (outlined) this.#outline(pictures[0]);
      else this.#place(pictures, alpha);
    }
    context.restore();
  }

  // On whole pixels of the canvas, or seams would show between tiles.
  #onCanvas(bounds) {
    const { zoom, bounds: seen } = this.view.camera;
    const [left, top, right, bottom] = bounds.map((at, index) =>
      Math.round((at - seen[index % 2]) * zoom * devicePixelRatio),
    );
    return [left, top, right - left, bottom - top];
  }

  #outline({ bitmap, bounds }) {
    const { width, height } = this.canvas;
    const sheet = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    sheet.imageSmoothingEnabled = false;
    sheet.drawImage(bitmap, ...this.#onCanvas(bounds));
    hollow(sheet);
    this.context.globalAlpha = 1;
    this.context.drawImage(sheet.canvas, 0, 0);
  }

  #place(pictures, alpha) {
    this.context.globalAlpha = alpha;
    for (const { bitmap, bounds } of pictures.filter((each) => each.bitmap)) {
      const place = this.#onCanvas(bounds);
      // Enlarged pixels are shown as the squares that they are.
      this.context.imageSmoothingEnabled = place[2] < 2 * bitmap.width;
      this.context.drawImage(bitmap, ...place);
    }
  }

  #drawShapes(shapes, brush, chosen) {
    const { context } = this;
    const { camera, marks, polygon } = this.view;
    const { zoom, bounds } = camera;
    context.save();
    context.scale(zoom * devicePixelRatio, zoom * devicePixelRatio);
    context.translate(-bounds[0], -bounds[1]);
    context.lineCap = context.lineJoin = "round";
    const colours = new Map(marks.classes.map(({ id, colour }) => [id, colour]));
    const colourOf = ({ classId }) => colours.get(classId) ?? NO_CLASS;
    for (const [key, shape] of shapes) {
      const selected = key === marks.selected;
      drawShape(context, shape, colourOf(shape), zoom, selected);
      if (shape.name && !shape.classId) drawCaption(context, shape, shape.name, zoom);
      else if (selected) drawCaption(context, shape, `shape ${marks.numberOf(key)}`, zoom);
    }
    if (chosen) drawShape(context, chosen, "#ffffff", zoom, false);
    if (polygon) {
      const points = [...polygon.points, ...(this.pointer ? [this.pointer] : [])];
      for (const part of [points, points.slice(0, 1)]) {
        drawShape(context, stroke(part, { width: 0 }), colourOf(polygon.look), zoom, false);
      }
    }
    if (marks.selection?.resizable) drawHandles(context, marks.selection, zoom);
    if (brush) {
      context.beginPath();
      context.arc(...brush, this.view.brush / 2, 0, 2 * Math.PI);
      Object.assign(context, { strokeStyle: colourOf(marks), lineWidth: 1.5 / zoom });
      context.stroke();
    }
    context.restore();
  }
}
