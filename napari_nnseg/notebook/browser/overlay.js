// Tells the kernel where this view looks, and holds the newest picture of the result there.

import { decoded } from "./link.js";
import { unpacked } from "./runs.js";

// The kernel is asked for a little more than the view, so that not every step of a pan is news.
const GRID = 128;
const LOOK_EVERY_MS = 60;

export class Overlay {
  #frame = { serial: 0 };
  #told = "";
  #resting = false;
  #decoding = 0;

  constructor(view) {
    this.view = view;
    view.link.on("overlay", async (frame, buffers) => {
      this.#decoding++;
      const [bytes] = buffers ?? [];
      const bitmap = bytes && (frame.palette ? unpacked(frame, bytes) : await decoded(bytes));
      this.#decoding--;
      view.set();
      if (frame.serial < this.#frame.serial) return bitmap?.close();
      this.#frame.bitmap?.close();
      this.#frame = { ...frame, bitmap };
    });
    view.link.on("where", () => {
      this.#told = "";
      view.set();
    });
    view.watch(() => this.#look());
  }

  // The last output's picture must not pass for the one that has been chosen since.
  get picture() {
    const { bitmap, plane, output } = this.#frame;
    return bitmap && output === this.view.output && this.view.isOn(plane) ? this.#frame : null;
  }

  // To its colours; see colouring.py.
  get key() {
    return (this.#frame.output === this.view.output && this.#frame.key) || {};
  }

  // It is of the newest marks and settings, and has no gap in the view.
  get fresh() {
    const { camera, scene, status, only } = this.view;
    const frame = this.picture;
    if (!frame?.complete || frame.revision !== status.revision || this.#decoding) return false;
    if (frame.only !== only) return false;
    return scene.size.every(
      (side, axis) =>
        frame.bounds[axis] <= Math.max(camera.bounds[axis], 0) &&
        frame.bounds[axis + 2] >= Math.min(camera.bounds[axis + 2], side),
    );
  }

  #look() {
    const { camera, plane, channels, only, link, scene } = this.view;
    if (this.#resting || !link.heard || !channels || !camera.screen[0]) return;
    const step = 2 ** camera.level;
    const grid = GRID * step;
    const bounds = camera.bounds.map((at, index) =>
      index < 2
        ? Math.max(Math.floor(at / grid) * grid, 0)
        : Math.min(Math.ceil(at / grid) * grid, scene.size[index - 2]),
    );
    const sight = { plane, bounds, step, channels, only };
    if (JSON.stringify(sight) === this.#told) return;
    this.#told = JSON.stringify(sight);
    link.send("look", sight);
    this.#resting = true;
    setTimeout(() => {
      this.#resting = false;
      if (!this.view.closing.signal.aborted) this.#look();
    }, LOOK_EVERY_MS);
  }
}
