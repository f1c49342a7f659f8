// The picture: the image, the result, the paint and the shapes, drawn from what the view holds.

import { overlaps } from "./camera.js";
import { element } from "./dom.js";
import { drawHandles, drawShape } from "./shapes.js";
import { TileLayer } from "./tiles.js";

export class Stage {
  loaded = false;
  // Where the pointer is on the image, or null.
  pointer = null;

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
      if (contentRect.width) view.camera.resize([contentRect.width, contentRect.height]);
    });
    observer.observe(this.frame);
    view.closing.signal.addEventListener("abort", () => observer.disconnect());
    view.watch(() => view.camera.screen[0] && this.#draw());
  }

  #draw() {
    const { canvas, context } = this;
    const { camera, channels, marks, overlay, scene } = this.view;
    const [width, height] = camera.screen.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.dataset.bounds = camera.bounds;
    context.clearRect(0, 0, width, height);

    context.save();
    context.beginPath();
    context.rect(...this.#onCanvas([0, 0, ...scene.size]));
    context.clip();
    if (channels) this.#place(this.image.update(scene.spans, { channels }), 1);
    if (overlay.picture && this.view.overlayShown) this.#place([overlay.picture], this.view.opacity);
    if (marks.paint) {
      const style = { version: marks.paint.version, colours: marks.classes.map((c) => c.colour) };
      this.#place(this.paint.update(marks.paint.spans, style), 0.85);
    }
    context.restore();
    this.loaded = this.image.loaded && (!marks.paint || this.paint.loaded);
    this.#drawShapes();
  }

  // On whole pixels of the canvas, or seams would show between tiles.
  #onCanvas(bounds) {
    const { zoom, bounds: seen } = this.view.camera;
    const [left, top, right, bottom] = bounds.map((at, index) =>
      Math.round((at - seen[index % 2]) * zoom * devicePixelRatio),
    );
    return [left, top, right - left, bottom - top];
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

  #drawShapes() {
    const { context } = this;
    const { camera, marks, tool, brush } = this.view;
    const { zoom, bounds } = camera;
    context.save();
    context.scale(zoom * devicePixelRatio, zoom * devicePixelRatio);
    context.translate(-bounds[0], -bounds[1]);
    context.lineCap = context.lineJoin = "round";
    for (const [key, shape] of marks.visible) {
      if (overlaps(shape.box, bounds, shape.width)) {
        drawShape(context, shape, marks.colourOf(shape.classId), zoom, key === marks.selected);
      }
    }
    if (marks.selection?.resizable) drawHandles(context, marks.selection, zoom);
    if (tool === "brush" && this.pointer) {
      context.beginPath();
      context.arc(...this.pointer, brush / 2, 0, 2 * Math.PI);
      Object.assign(context, { strokeStyle: marks.colourOf(marks.classId), lineWidth: 1.5 / zoom });
      context.stroke();
    }
    context.restore();
  }
}
