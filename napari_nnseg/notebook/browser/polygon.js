// An outline in the making: one drag around a thing, or a click at each of its corners.

import { enclosure } from "./shapes.js";

// A click within this many page pixels of the first or the last corner closes the outline.
const REACH = 6;

export class Polygon {
  points = [];
  #clicked = false;

  // `look` holds the shape's class, plane and part, and `finished` is given the shape.
  constructor(view, look, finished) {
    Object.assign(this, { view, look, finished, tool: view.tool });
  }

  // Returns the gesture of a press.
  press(point) {
    const near = (corner) => this.#distance(corner, point) < REACH;
    if (this.points.length > 2 && (near(this.points[0]) || near(this.points.at(-1)))) {
      return { release: () => this.finish() };
    }
    this.#add(point);
    return {
      drag: (next) => this.#add(next),
      release: (dragged) => (dragged && !this.#clicked ? this.finish() : (this.#clicked = true)),
    };
  }

  takeBack() {
    this.points = this.points.slice(0, -1);
    this.view.set(this.points.length ? {} : { polygon: null });
  }

  finish() {
    this.view.set({ polygon: null });
    if (this.points.length > 2) this.finished(enclosure(this.points, this.look));
    else
      this.view.set({ complaint: "That encloses nothing. Drag around it, or click its corners." });
  }

  #add(point) {
    const last = this.points.at(-1);
    if (last && this.#distance(last, point) < 2) return;
    this.points = [...this.points, point.map((at) => Math.round(100 * at) / 100)];
  }

  #distance(a, b) {
    return Math.hypot(a[0] - b[0], a[1] - b[1]) * this.view.camera.zoom;
  }
}
