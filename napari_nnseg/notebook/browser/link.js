// Messages to and from the kernel; messages.py lists them. Jupyter loses some when a connection
// drops, so commands are kept until they are confirmed, and the kernel's messages are counted.

import { watchKernel } from "./kernel.js";

// Enough to hide a slow connection's delay, and few enough that none is stale when it is served.
const OPEN_REQUESTS = 6;
const GIVE_UP_MS = 30000;
// A silent kernel is asked what it has got, less and less often: it may only be running a cell.
const FIRST_PING_MS = 2000;
const LAST_PING_MS = 60000;

export const newKey = () => Math.random().toString(36).slice(2);

export class Link {
  id = newKey();
  heard = false;
  // "connected", "lost" for now, or "gone" for good.
  connection = "connected";
  // The commands that the kernel has not confirmed, each as { message, shape }.
  outbox = [];
  // Whether the kernel is at work, and so has more to say.
  expecting = false;
  #listeners = {};
  #open = new Map();
  #serial = 0;
  #order = 0;
  #number = 0;
  #silence = { since: Date.now(), allowed: FIRST_PING_MS };

  constructor(model, closing) {
    this.model = model;
    const hear = (message, buffers) => this.#hear(message, buffers);
    model.on("msg:custom", hear);
    const timer = setInterval(() => this.#pingIfSilent(), FIRST_PING_MS / 4);
    closing.addEventListener("abort", () => (model.off("msg:custom", hear), clearInterval(timer)));
    const guard = (event) =>
      this.outbox.length && this.connection !== "gone" && event.preventDefault();
    window.addEventListener("beforeunload", guard, { signal: closing });
    watchKernel(model, closing, (connection) => {
      if (this.connection === "gone") return;
      this.connection = connection;
      if (connection === "connected") this.greet();
      this.#emit({ type: "link" });
    });
  }

  // For a new view. What the last one drew is still delivered.
  turnTo(image) {
    Object.assign(this, { image, heard: false });
    this.#listeners = {};
  }

  // Asks for all that the kernel knows, and whether it has all commands.
  greet() {
    [...this.#open.keys()].forEach((serial) => this.#settle(serial, null));
    this.send("hello");
    if (this.outbox.length) this.send("ping", { sent: this.#order });
  }

  // Besides the kernel's types there is "link", for a change of `connection` or `outbox`.
  on(type, listener) {
    (this.#listeners[type] ??= []).push(listener);
  }

  send(type, fields = {}) {
    this.#post({ type, view: this.id, image: this.image, ...fields });
  }

  // It reaches the kernel once, and in order. `shape` is shown until then.
  command(type, fields = {}, shape = undefined) {
    const message = { type, view: this.id, image: this.image, ...fields, order: ++this.#order };
    if (!this.outbox.length) this.#silence.since = Date.now();
    this.outbox.push({ message, shape });
    this.#post(message);
    this.#emit({ type: "link", commanded: true });
  }

  get hasRoom() {
    return this.connection === "connected" && this.#open.size < OPEN_REQUESTS;
  }

  // Resolves to the answer, or to null if none comes.
  request(what, fields) {
    const serial = ++this.#serial;
    this.send("request", { serial, what, ...fields });
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.#settle(serial, null), GIVE_UP_MS);
      this.#open.set(serial, { resolve, timer });
    });
  }

  #post(message) {
    if (this.connection === "connected") this.model.send(message);
  }

  #emit(message, buffers) {
    this.#listeners[message.type]?.forEach((listener) => listener(message, buffers));
  }

  #hear(message, buffers) {
    const skipped = this.#number && message.number !== this.#number + 1;
    this.#number = message.number;
    this.#silence = { since: Date.now(), allowed: FIRST_PING_MS };
    if (skipped) this.greet();
    if (message.to && message.to !== this.id) return;
    if (message.type === "where") this.heard = true;
    if (message.type === "answer") this.#settle(message.serial, { ...message, buffers });
    this.#emit(message, buffers);
    if (message.done?.[0] !== this.id) return;
    this.outbox = this.outbox.filter((each) => each.message.order > message.done[1]);
    if (message.missed) {
      this.outbox.forEach((each) => this.#post(each.message));
      this.send("hello");
    }
    this.#emit({ type: "link" });
  }

  #pingIfSilent() {
    const { since, allowed } = this.#silence;
    const waiting = !this.heard || this.outbox.length || this.expecting;
    if (!waiting) this.#silence.since = Date.now();
    if (!waiting || Date.now() < since + allowed) return;
    this.#silence = { since: Date.now(), allowed: Math.min(2 * allowed, LAST_PING_MS) };
    if (this.heard) this.send("ping", { sent: this.#order });
    else this.greet();
  }

  #settle(serial, answer) {
    const request = this.#open.get(serial);
    this.#open.delete(serial);
    clearTimeout(request?.timer);
    request?.resolve(answer);
  }
}

export function decoded(buffer) {
  return createImageBitmap(new Blob([buffer]), { colorSpaceConversion: "none" });
}
