// Puts one view together. Marks and settings belong to the kernel; all else is the view's own.

import { Camera } from "./camera.js";
import { classPanel } from "./classes.js";
import { displayPanel, planeSliders } from "./display.js";
import { element } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { Link } from "./link.js";
import { Marks } from "./marks.js";
import { methodPanel } from "./method.js";
import { Overlay } from "./overlay.js";
import { listenToPointer } from "./pointer.js";
import { Stage } from "./stage.js";
import { statusBar } from "./status.js";
import { studyBar } from "./study.js";
import { toolbar } from "./toolbar.js";

class View {
  tool = "rectangle";
  brush = 8;
  opacity = 0.45;
  overlayShown = true;
  outlined = false;
  inStudy = false;
  spaceHeld = false;
  // [position, colour, dark, bright] of each channel that is shown; null until they are known.
  channels = null;
  status = {};
  #watchers = [];
  #frame = 0;

  constructor(model) {
    this.scene = model.get("_scene");
    this.plane = this.scene.planeAxes.map(() => 0);
    this.closing = new AbortController();
    this.link = new Link(model, this.scene.image, this.closing.signal);
    this.camera = new Camera(this);
    this.marks = new Marks(this);
    this.overlay = new Overlay(this);
    this.stage = new Stage(this);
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

  isOn(plane) {
    return String(plane) === String(this.plane);
  }
}

// Each image of a study gets a view of its own, which takes over the tool, the class and the focus.
export function show(model, host) {
  let [view, close] = build(model, host);
  const rebuild = () => {
    const { tool, brush, opacity, overlayShown, outlined, marks } = view;
    const focused = host.contains(document.activeElement);
    close();
    [view, close] = build(model, host);
    view.set({ tool, brush, opacity, overlayShown, outlined });
    view.marks.classId = marks.classId;
    if (focused) view.stage.canvas.focus({ preventScroll: true });
  };
  model.on("change:_scene", rebuild);
  return () => {
    model.off("change:_scene", rebuild);
    close();
  };
}

function build(model, host) {
  const view = new View(model);
  const root = element(
    "div",
    // The last two keep MathJax away from names with dollar signs.
    { className: "nnseg tex2jax_ignore mathjax_ignore" },
    element(
      "div",
      { className: "nnseg-main" },
      studyBar(view),
      toolbar(view),
      view.stage.frame,
      planeSliders(view),
    ),
    element(
      "div",
      { className: "nnseg-side" },
      element("div", {}, classPanel(view), displayPanel(view), methodPanel(view)),
    ),
    statusBar(view),
  );
  // For scripts that drive the widget and must know when it has caught up.
  view.watch(() => {
    root.dataset.revision = view.status.revision ?? "";
    root.dataset.image = view.scene.image;
    root.dataset.state = view.status.state ?? "";
    root.dataset.loaded = view.stage.loaded;
    root.dataset.saved = view.marks.saved && view.link.heard;
    root.dataset.fresh = view.marks.saved && view.overlay.fresh;
  });
  listenToPointer(view);
  listenToKeys(view, root);
  host.append(root);
  view.link.send("hello");
  view.set();
  const close = () => {
    view.closing.abort();
    view.link.send("bye");
    root.remove();
  };
  return [view, close];
}
