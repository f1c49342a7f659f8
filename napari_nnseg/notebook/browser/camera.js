// Which part of the image is on screen. Whole numbers are pixel corners, as in the kernel.

const MAX_ZOOM = 64;
// In page pixels: how large an object must be to be judged.
const LEGIBLE = 24;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const overlaps = (a, b, margin = 0) =>
  a[0] < b[2] + margin && b[0] < a[2] + margin && a[1] < b[3] + margin && b[1] < a[3] + margin;

export class Camera {
  // Page pixels per image pixel, and the point of the image in the middle of the screen.
  zoom = 1;
  centre = [0, 0];
  screen = [0, 0];
  #fitted = false;

  constructor(view) {
    this.view = view;
    const { size, quickOverview, firstBox } = view.scene;
    const box = firstBox ?? [0, 0, ...size];
    this.size = size;
    this.centre = size.map((side, axis) => clamp((box[axis] + box[axis + 2]) / 2, 0, side));
    this.#fitted = quickOverview;
  }

  get #fittingZoom() {
    return Math.min(...this.size.map((side, axis) => this.screen[axis] / side), MAX_ZOOM);
  }

  // [left, top, right, bottom] on the image.
  get bounds() {
    return [...this.toImage([0, 0]), ...this.toImage(this.screen)];
  }

  // Tiles of this level have about one pixel for each of the screen's.
  get level() {
    const level = Math.round(Math.log2(1 / (this.zoom * devicePixelRatio)));
    return clamp(level, 0, this.view.scene.spans.length - 1);
  }

  toImage(point) {
    return point.map((at, axis) => this.centre[axis] + (at - this.screen[axis] / 2) / this.zoom);
  }

  resize(screen) {
    this.screen = screen;
    if (this.#fitted) this.fit();
    this.view.set();
  }

  fit() {
    this.zoom = this.#fittingZoom;
    this.#moveTo(this.size.map((side) => side / 2));
    this.#fitted = true;
  }

  // All of this box, which may reach beyond the image.
  show(box) {
    const sides = [0, 1].map((axis) => box[axis + 2] - box[axis]);
    this.zoom = 0.85 * Math.min(...sides.map((side, axis) => this.screen[axis] / side));
    this.centre = sides.map((side, axis) => box[axis] + side / 2);
    this.#fitted = false;
    this.view.set();
  }

  // To a small thing, and near enough to see it. One that can be seen already stays where it is.
  goTo(box) {
    const side = Math.max(box[2] - box[0], box[3] - box[1]);
    const seen = this.bounds.every((at, index) =>
      index < 2 ? at <= box[index] : at >= box[index],
    );
    if (seen && side * this.zoom >= LEGIBLE) return;
    this.zoom = clamp(LEGIBLE / side, this.zoom, MAX_ZOOM);
    this.#moveTo([0, 1].map((axis) => (box[axis] + box[axis + 2]) / 2));
  }

  pan(by) {
    this.#moveTo(this.centre.map((at, axis) => at - by[axis] / this.zoom));
  }

  // The pixel at `point` on the screen stays where it is.
  zoomBy(factor, point = this.screen.map((side) => side / 2)) {
    const before = this.toImage(point);
    this.zoom = clamp(this.zoom * factor, Math.min(this.#fittingZoom / 2, 1), MAX_ZOOM);
    const after = this.toImage(point);
    this.#moveTo(this.centre.map((at, axis) => at + before[axis] - after[axis]));
  }

  #moveTo(centre) {
    this.centre = centre.map((at, axis) => clamp(at, 0, this.size[axis]));
    this.#fitted = false;
    this.view.set();
  }
}
