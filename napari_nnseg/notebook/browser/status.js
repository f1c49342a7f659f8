// The line under the widget: run and cancel, progress, notes and errors.

import { button, element, input, update } from "./dom.js";

export function statusBar(view) {
  const { link } = view;
  const live = input("checkbox", "Live", {
    onchange: () => link.send("settings", { live: live.checked }),
  });
  // Two buttons, since one that changed its meaning could do so just before a click.
  const run = button("Run", "Train and label", () => link.send("run"));
  const cancel = button("Cancel", "Stop training and labelling", () => link.send("cancel"));
  const offer = button("Try pretrained", "Switch to it, and show both scores", () =>
    link.send("settings", { method: "pretrained", live: true }),
  );
  const progress = element("progress", { max: 1 });
  const text = element("span", { role: "status" });

  link.on("settings", (settings) => (live.checked = settings.live));
  link.on("status", (status) => view.set({ status }));
  link.on("refusal", (refusal) => view.set({ complaint: refusal.text }));
  view.watch(() => {
    const { status, complaint, marks } = view;
    const working = status.state === "working";
    const news = link.heard && marks.saved ? status.text : "Waiting for the kernel…";
    update(text, {
      textContent: complaint || news,
      className: complaint || status.state === "error" ? "nnseg-error" : "",
    });
    update(offer, { hidden: !status.offer });
    update(cancel, { disabled: !working });
    update(progress, { value: status.share ?? 0, hidden: !working });
  });

  return element(
    "div",
    { className: "nnseg-status" },
    element("label", { title: "Train again after every edit" }, live, "Live"),
    element("div", { className: "nnseg-group" }, run, cancel),
    text,
    offer,
    progress,
    element("small", { title: "The image's axes. To change them, pass axes=." }, view.scene.title),
  );
}
