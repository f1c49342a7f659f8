// The kernel's shapes and classes, with this view's edits on top until the kernel has taken them.

export class Marks {
  classes = [];
  paint = null;
  canUndo = false;
  canRedo = false;
  // The class that is drawn with, and the key of the selected shape.
  classId = 0;
  selected = null;
  // [key, shape] while a shape is dragged.
  draft = null;
  #confirmed = new Map();
  #pending = [];
  #serial = 0;

  constructor(view) {
    this.view = view;
    view.link.on("marks", ({ keys, changed, classes, paint, canUndo, canRedo, done }) => {
      // An edit that was taken as it stands keeps its object, so the picture is not drawn again.
      const own = done?.[0] === view.link.id && this.#pending.find((e) => e.serial === done[1]);
      const taken = own?.shape && String(own.shape.box) === String(changed[own.key]?.box);
      const news = taken ? { ...changed, [own.key]: own.shape } : changed;
      const shapes = keys.map((key) => [key, news[key] ?? this.#confirmed.get(key)]);
      // A new view can overhear an edit before it has been sent everything.
      this.#confirmed = new Map(shapes.filter(([, shape]) => shape));
      Object.assign(this, { classes, paint, canUndo, canRedo });
      if (done?.[0] === view.link.id) {
        this.#pending = this.#pending.filter(({ serial }) => serial > done[1]);
      }
      if (this.saved && !classes.some(({ id }) => id === this.classId)) {
        this.classId = classes[0]?.id ?? 0;
      }
      view.set();
    });
  }

  get saved() {
    return !this.#pending.length;
  }

  // By key, bottom first.
  get shapes() {
    const shapes = new Map(this.#confirmed);
    for (const { key, shape } of this.#pending) {
      if (shape) shapes.set(key, shape);
      else if (shape === null) shapes.delete(key);
    }
    return this.draft ? shapes.set(...this.draft) : shapes;
  }

  get visible() {
    return [...this.shapes].filter(([, shape]) => this.view.isOn(shape.plane));
  }

  get selection() {
    const shape = this.selected && this.shapes.get(this.selected);
    return shape && this.view.isOn(shape.plane) ? shape : null;
  }

  colourOf(classId) {
    return this.classes.find(({ id }) => id === classId)?.colour ?? "#bbbbbb";
  }

  // `edit` names a method of Edits. `shape` is what fields.key will be; null if it is removed.
  edit(edit, fields = {}, shape = undefined) {
    const serial = ++this.#serial;
    this.#pending.push({ serial, key: fields.key, shape });
    this.view.link.send("edit", { serial, edit, ...fields });
    this.view.set({ complaint: "" });
  }

  choose(classId) {
    this.classId = classId;
    this.view.set();
  }

  // Past the end of the list, a new class; or the next shape would quietly get the old one.
  chooseAt(position) {
    if (position < this.classes.length) this.choose(this.classes[position].id);
    else if (this.classes.some(({ id }) => id === this.classId)) this.addClass();
  }

  select(key) {
    this.selected = key;
    this.view.set();
  }

  addClass() {
    this.classId = Math.max(this.classId, ...this.classes.map(({ id }) => id)) + 1;
    this.edit("put_class", { id: this.classId });
  }

  removeSelection() {
    if (this.selection) this.edit("remove", { key: this.selected }, null);
  }

  reclassSelection() {
    const { selection, selected, classId } = this;
    if (!selection) return;
    this.edit("reclass", { key: selected, class_id: classId }, { ...selection, classId });
  }
}
