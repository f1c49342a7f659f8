// The state of one view. Marks and settings belong to the kernel; all else is the view's own.

import { Camera } from "./camera.js";
import { Marks } from "./marks.js";
import { Overlay } from "./overlay.js";
import { Stage } from "./stage.js";
import { Unsent } from "./unsent.js";

const HUSH_MS = 200;

export class View {
  tool = "rectangle";
  // The last tool that was not one for objects.
  drawingTool = "rectangle";
  // What the tools draw: "marks" or "corrections".
  part = "marks";
  brush = 8;
  // The outline that is being drawn, the kind of the next example, and the highlighted object.
  polygon = null;
  kind = "";
  object = null;
  // The output that is chosen, and the one class of it to show, or 0.
  output = "";
  only = 0;
  opacity = 0.45;
  overlayShown = true;
  outlined = false;
  // The list that is open under the picture.
  list = null;
  spaceHeld = false;
  // [position, colour, dark, bright] of each channel that is shown; null until they are known.
  channels = null;
  // Why the last action was refused, and why the image cannot be shown.
  complaint = "";
  unreadable = "";
  // The kernel's last messages of these types.
  status = {};
  settings = null;
  objects = {};
  study = { names: [], approved: [], note: "" };
  #watchers = [];
  #frame = 0;
  #hush = 0;

  constructor(scene, link) {
    Object.assign(this, { scene, link });
    this.plane = scene.planeAxes.map(() => 0);
    this.closing = new AbortController();
    link.turnTo(scene.image);
    link.on("settings", (settings) => this.set({ settings }));
    this.camera = new Camera(this);
    this.marks = new Marks(this);
    this.unsent = new Unsent(this);
    this.overlay = new Overlay(this);
    this.stage = new Stage(this);
  }

  get inStudy() {
    return this.study.names.length > 0;
  }

  get counting() {
    return Boolean(this.settings?.outputs.includes("objects"));
  }

  focus() {
    this.stage.canvas.focus({ preventScroll: true });
  }

  switchPart() {
    this.polygon?.finish();
    const part = this.part === "marks" ? "corrections" : "marks";
    const drawing = ["rectangle", "outline"].includes(this.tool);
    this.set({ part, overlayShown: true, tool: drawing ? this.tool : "brush" });
  }

  // Watchers run once in the next frame, however many changes there were.
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  set(values = {}) {
    Object.assign(this, values);
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (!this.closing.signal.aborted) this.#watchers.forEach((watcher) => watcher());
    });
  }

  // A quick result should replace the last in one frame: showing the steps between would flicker,
  // and take the processor from training.
  get hushed() {
    return Boolean(this.#hush) && (!this.marks.saved || this.status.state === "working");
  }

  hush() {
    clearTimeout(this.#hush);
    this.#hush = setTimeout(() => ((this.#hush = 0), this.set()), HUSH_MS);
  }

  // For what the kernel says on its way to a result.
  note(values = {}) {
    Object.assign(this, values);
    if (!this.hushed) this.set();
  }

  isOn(plane) {
    return String(plane) === String(this.plane);
  }
}
