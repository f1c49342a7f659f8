// Shapes that never reached a kernel wait in the browser's tab, for the next widget of their image.

import { newKey } from "./link.js";

const placeOf = ({ title, image }) => `nnseg unsent ${image} ${title}`;
const likeness = ({ part, classId, plane, box }) => String([part, classId, plane, box]);

// A page may be denied its storage, or have filled it.
function inStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export class Unsent {
  #earlier;

  constructor(view) {
    this.view = view;
    this.#earlier = JSON.parse(inStorage((each) => each.getItem(placeOf(view.scene)))) ?? [];
    // A kernel that was only busy has got them after all.
    view.link.on("marks", () => {
      if (!this.count) return;
      const there = new Set([...view.marks.shapes.values()].map(likeness));
      this.#store(this.#earlier.filter((shape) => !there.has(likeness(shape))));
    });
  }

  // Of those that earlier widgets left.
  get count() {
    return this.#earlier.length;
  }

  // This view is ending.
  keep() {
    const { unsent } = this.view.marks;
    if (unsent.length) this.#store([...new Set([...this.#earlier, ...unsent])]);
  }

  draw() {
    this.#earlier.forEach((shape) => this.view.marks.add(newKey(), shape));
    this.forget();
  }

  forget() {
    this.#store([]);
    this.view.set();
  }

  #store(shapes) {
    this.#earlier = shapes;
    inStorage((each) => each.setItem(placeOf(this.view.scene), JSON.stringify(shapes)));
  }
}
