// One layer of tiles: asks for those in view, from the middle outwards, and keeps the recent ones.

import { overlaps } from "./camera.js";
import { decoded } from "./link.js";

const KEPT_PIXELS = 32e6;
// Another plane stays this long, so that a slider does not flicker, and no longer, lest it mislead.
const OTHER_PLANE_MS = 250;

// A file on a network may fail once. One that is damaged should not be read without end.
export const retryDelay = (failures) => Math.min(500 * 2 ** failures, 30000);

// [level, row, column] of the tiles under `bounds`, nearest to its middle first.
export function addressesIn(bounds, level, spans, size) {
  const span = spans[level];
  const [columns, rows] = size.map((side, axis) => {
    const first = Math.max(Math.floor(bounds[axis] / span), 0);
    const end = Math.ceil(Math.min(bounds[axis + 2], side) / span);
    return Array.from({ length: end - first }, (_, index) => first + index);
  });
  const [x, y] = [0, 1].map((axis) => (bounds[axis] + bounds[axis + 2]) / 2 / span - 0.5);
  const distance = ([, row, column]) => Math.hypot(row - y, column - x);
  return rows
    .flatMap((row) => columns.map((column) => [level, row, column]))
    .sort((a, b) => distance(a) - distance(b));
}

export class TileLayer {
  // By address, least recently used first.
  #tiles = new Map();
  #asked = new Set();
  // By address, how often in a row a tile could not be read.
  #failures = new Map();
  #pixels = 0;
  #plane = "";
  #timer = 0;
  loaded = false;

  constructor(view, what) {
    this.view = view;
    this.what = what;
  }

  // Returns the tiles to draw, bottom first. `style` is whatever else they depend on.
  update(spans, style) {
    const { camera, plane, scene } = this.view;
    const look = JSON.stringify([plane, style]);
    const needed = addressesIn(camera.bounds, camera.level, spans, scene.size);
    const missing = (address) => this.#tiles.get(String(address))?.look !== look;
    const held = needed.map((address) => this.#use(String(address))).filter(Boolean);
    this.loaded = !needed.some(missing);
    // A ring around the view is fetched last, so that a pan finds it there.
    const margin = spans[camera.level] / 2;
    const around = camera.bounds.map((at, index) => at + (index < 2 ? -margin : margin));
    const wanted = this.loaded ? addressesIn(around, camera.level, spans, scene.size) : needed;
    for (const address of wanted.filter(missing)) {
      if (!this.view.link.hasRoom) break;
      if (!this.#asked.has(String(address))) this.#fetch(address, look, style);
    }
    this.#followPlane();
    if (held.length === needed.length) return held;
    const standIns = [...this.#tiles.values()].filter(
      (tile) => tile.level !== camera.level && overlaps(tile.bounds, camera.bounds),
    );
    return [...standIns.sort((a, b) => b.level - a.level), ...held];
  }

  async #fetch(address, look, style) {
    const [key, plane] = [String(address), this.view.plane];
    this.#asked.add(key);
    const answer = await this.view.link.request(this.what, { plane, address, ...style });
    if (answer?.error) {
      this.#failures.set(key, (this.#failures.get(key) ?? 0) + 1);
      this.view.set({ unreadable: answer.error });
      await new Promise((resolve) => setTimeout(resolve, retryDelay(this.#failures.get(key))));
    } else if (answer) {
      const bitmap = await decoded(answer.buffers[0]);
      if (this.#failures.delete(key)) this.view.set({ unreadable: "" });
      this.#drop(key);
      this.#tiles.set(key, { bitmap, look, plane, level: address[0], bounds: answer.bounds });
      this.#pixels += pixelsOf(bitmap);
      while (this.#pixels > KEPT_PIXELS) this.#drop(this.#tiles.keys().next().value);
    }
    this.#asked.delete(key);
    this.view.set();
  }

  #use(key) {
    const tile = this.#tiles.get(key);
    if (this.#tiles.delete(key)) this.#tiles.set(key, tile);
    return tile;
  }

  #drop(key) {
    const bitmap = this.#tiles.get(key)?.bitmap;
    this.#pixels -= pixelsOf(bitmap);
    bitmap?.close();
    this.#tiles.delete(key);
  }

  #followPlane() {
    if (this.#plane === String(this.view.plane)) return;
    this.#plane = String(this.view.plane);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      for (const [key, tile] of this.#tiles) if (!this.view.isOn(tile.plane)) this.#drop(key);
      this.view.set();
    }, OTHER_PLANE_MS);
  }
}

const pixelsOf = (bitmap) => (bitmap ? bitmap.width * bitmap.height : 0);
