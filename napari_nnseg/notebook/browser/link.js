// Messages to and from the kernel; messages.py lists them.

// Enough to hide a slow connection's delay, and few enough that none is stale when it is served.
const OPEN_REQUESTS = 6;
// An answer is lost if the connection drops.
const GIVE_UP_MS = 30000;

export const newKey = () => Math.random().toString(36).slice(2);

export class Link {
  id = newKey();
  heard = false;
  #listeners = {};
  #open = new Map();
  #serial = 0;

  constructor(model, image, closing) {
    Object.assign(this, { model, image });
    const hear = (message, buffers) => {
      if (message.to && message.to !== this.id) return;
      this.#listeners[message.type]?.forEach((listener) => listener(message, buffers));
    };
    model.on("msg:custom", hear);
    closing.addEventListener("abort", () => model.off("msg:custom", hear));
    this.on("where", () => (this.heard = true));
    this.on("answer", (answer, buffers) => this.#settle(answer.serial, { ...answer, buffers }));
  }

  on(type, listener) {
    (this.#listeners[type] ??= []).push(listener);
  }

  send(type, fields = {}) {
    this.model.send({ type, view: this.id, image: this.image, ...fields });
  }

  get hasRoom() {
    return this.#open.size < OPEN_REQUESTS;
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
