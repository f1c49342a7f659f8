// The kernel's shapes and classes, with this view's edits on top until the kernel has taken them.

import { overlaps } from "./camera.js";

export class Marks {
  paint = null;
  canUndo = false;
  canRedo = false;
  // The class that is drawn with, and the key of the selected shape.
  classId = 0;
  selected = null;
  // [key, shape] while a shape is dragged.
  draft = null;
  #confirmed = new Map();
  #classes = [];

  constructor(view) {
    this.view = view;
    view.link.on("marks", ({ image, keys, changed, classes, paint, canUndo, canRedo, done }) => {
      if (image !== view.scene.image) return;
      // An edit that was taken as it stands keeps its object, so the picture is not drawn again.
      const own = done?.[0] === view.link.id && this.#pending.find((e) => e.order === done[1]);
      const taken = own?.shape && String(own.shape.box) === String(changed[own.key]?.box);
      const news = taken ? { ...changed, [own.key]: own.shape } : changed;
      const shapes = keys.map((key) => [key, news[key] ?? this.#confirmed.get(key)]);
      // A new view can overhear an edit before it has been sent everything.
      this.#confirmed = new Map(shapes.filter(([, shape]) => shape));
      this.#classes = classes;
      Object.assign(this, { paint, canUndo, canRedo });
      if (taken) view.note();
      else view.set();
    });
    view.watch(() => {
      const { classes } = this;
      if (view.link.heard && !classes.some(({ id }) => id === this.classId)) {
        this.classId = classes[0]?.id ?? 0;
      }
    });
  }

  get #pending() {
    return this.view.link.outbox
      .filter(({ message }) => message.image === this.view.scene.image)
      .map(({ message, shape }) => ({ ...message, shape }));
  }

  get saved() {
    return !this.view.link.outbox.length;
  }

  get classes() {
    const classes = new Map(this.#classes.map((each) => [each.id, each]));
    const { palette } = this.view.scene;
    for (const { edit, id, name, colour } of this.#pending) {
      if (edit === "remove_class") classes.delete(id);
      if (edit !== "put_class") continue;
      const old = classes.get(id) ?? { name: String(id), colour: palette[id - 1] ?? palette[0] };
      classes.set(id, { id, name: name ?? old.name, colour: colour ?? old.colour });
    }
    return [...classes.values()];
  }

  // Marks and corrections by key, bottom first.
  get shapes() {
    const shapes = new Map(this.#confirmed);
    for (const { key, order, shape } of this.#pending) {
      if (shape) shapes.set(key ?? order, shape);
      else if (shape === null) shapes.delete(key);
    }
    return this.draft ? shapes.set(...this.draft) : shapes;
  }

  // The shapes that the kernel has never had.
  get unsent() {
    const isNew = ([key, shape]) => shape.drawnAs && !this.#confirmed.has(key);
    return [...this.shapes].filter(isNew).map(([, shape]) => shape);
  }

  // The marks or else the corrections, whichever the tools work on.
  get editable() {
    return [...this.shapes].filter(([, shape]) => shape.part === this.view.part);
  }

  get visible() {
    const { view } = this;
    // Examples of kinds have a name and no class.
    const isExample = ({ name, classId }) => view.tool === "example" && name && !classId;
    const wanted = (shape) => !shape.part || shape.part === view.part || isExample(shape);
    const { selection } = this;
    return [...this.shapes].filter(
      ([, shape]) => shape === selection || (view.isOn(shape.plane) && wanted(shape)),
    );
  }

  get selection() {
    const shape = this.selected && this.shapes.get(this.selected);
    if (shape?.part !== this.view.part) return null;
    return this.view.isOn(shape.plane) || this.isOutside(shape) ? shape : null;
  }

  // Among corrections, a shape with no class fixes objects or is an example.
  get canReclass() {
    const { selection } = this;
    return Boolean(selection && (selection.classId || selection.part === "marks"));
  }

  isOutside({ box, width, plane, lines }) {
    const { size, planeAxes } = this.view.scene;
    const hasPlane = plane.every((at, axis) => at >= 0 && at < planeAxes[axis]?.[1]);
    return !hasPlane || !overlaps(box, [0, 0, ...size], lines.length ? width / 2 : 0);
  }

  // As messages count them.
  numberOf(key) {
    return this.editable.findIndex(([other]) => other === key) + 1;
  }

  // `edit` names a method of Edits. `shape` is what fields.key will be; null if it is removed.
  edit(edit, fields = {}, shape = undefined) {
    this.view.link.command("edit", { edit, ...fields }, shape);
  }

  add(key, shape) {
    const { drawnAs, classId, plane, part, box, rings, lines, width } = shape;
    const geometry = {
      rectangle: { box },
      stroke: { points: lines[0], width },
      outline: { points: rings[0] },
    }[drawnAs];
    this.edit(`add_${drawnAs}`, { key, class_id: classId, plane, part, ...geometry }, shape);
  }

  // What a shape that is begun now will have. With no class left, it gets a new one.
  beginShape() {
    if (!this.classId && this.view.link.heard) this.addClass();
    const { plane, part } = this.view;
    return { classId: this.classId || 1, plane, part };
  }

  // Whoever chooses a class means to draw with it, and not to go on fixing objects.
  choose(classId) {
    const { tool, drawingTool, scene } = this.view;
    this.classId = classId;
    this.view.set({ tool: tool in scene.objectTools ? drawingTool : tool });
  }

  // Past the end of the list, a new class; or the next shape would quietly get the old one.
  chooseAt(position) {
    if (position < this.classes.length) this.choose(this.classes[position].id);
    else if (this.view.link.heard) this.addClass();
  }

  select(key) {
    this.selected = key;
    this.view.set();
  }

  addClass() {
    this.choose(Math.max(0, ...[...this.#classes, ...this.classes].map(({ id }) => id)) + 1);
    this.edit("put_class", { id: this.classId });
  }

  removeSelection() {
    if (this.selection) this.edit("remove", { key: this.selected }, null);
  }

  reclassSelection() {
    const { selection, selected, classId } = this;
    if (!this.canReclass) return;
    this.edit("reclass", { key: selected, class_id: classId }, { ...selection, classId });
  }
}
