// The line under the picture: run and cancel, progress, notes and errors.

import { button, element, input, update } from "./dom.js";

const LOST = "The connection to the kernel is lost. What you draw is sent when it is back.";

function news({ link, marks, status, inStudy }) {
  if (link.connection === "gone") {
    const remedy = inStudy ? "the study has your work" : "it offers to restore your marks";
    return `The kernel is gone. Run this cell again: ${remedy}.`;
  }
  if (link.connection === "lost") return LOST;
  return link.heard && marks.saved ? status.text : "Waiting for the kernel…";
}

// Messages give such a shape by its number.
function outsideButton(view) {
  const { marks, camera, scene } = view;
  const outside = () => marks.editable.filter(([, shape]) => marks.isOutside(shape));
  const next = () => {
    const all = outside();
    return all[(all.findIndex(([key]) => key === marks.selected) + 1) % all.length];
  };
  const node = button("", "It lies outside the image. Select it, to move or delete it.", () => {
    const [key, { box }] = next();
    const whole = [0, 0, ...scene.size];
    marks.select(key);
    camera.show(box.map((at, side) => (side < 2 ? Math.min : Math.max)(at, whole[side])));
  });
  view.watch(() => {
    const [key] = (!marks.draft && next()) || [];
    update(node, { hidden: !key, textContent: key ? `Show shape ${marks.numberOf(key)}` : "" });
  });
  return node;
}

export function statusBar(view) {
  const { link } = view;
  const live = input("checkbox", "Live", {
    onchange: () => link.command("settings", { live: live.checked }),
  });
  // Two buttons, since one that changed its meaning could do so just before a click.
  const run = button("Run", "Train and label", () => link.command("run"));
  const cancel = button("Cancel", "Stop training, labelling and scoring", () =>
    link.command("cancel"),
  );
  const offer = button("Try pretrained", "Switch to it, and show both scores", () =>
    link.command("settings", { method: "pretrained", live: true }),
  );
  const progress = element("progress", { max: 1 });
  const [problem, state] = [element("span", { className: "nnseg-error" }), element("span")];

  link.on("settings", (settings) => (live.checked = settings.live));
  link.on("status", (status) => {
    link.expecting = status.cancellable;
    view.note({ status });
  });
  link.on("refusal", (refusal) => view.set({ complaint: refusal.text }));
  link.on("link", ({ commanded }) => {
    if (!commanded) return view.note();
    view.hush();
    view.set({ complaint: "", unreadable: "" });
  });
  view.watch(() => {
    const { status, complaint, unreadable } = view;
    const connected = link.connection === "connected";
    const wrong = connected && (complaint || unreadable);
    update(problem, { textContent: wrong ? `${wrong} ` : "" });
    if (view.hushed && connected) return;
    update(state, {
      textContent: news(view),
      className: !connected || status.state === "error" ? "nnseg-error" : "",
    });
    update(offer, { hidden: !status.offer });
    update(cancel, { disabled: !status.cancellable });
    update(progress, {
      value: status.share ?? 0,
      hidden: !connected || status.state !== "working",
    });
  });

  return element(
    "div",
    { className: "nnseg-status" },
    element("label", { title: "Train again after every edit" }, live, "Live"),
    element("div", { className: "nnseg-group" }, run, cancel),
    element("span", { role: "status" }, problem, state),
    outsideButton(view),
    offer,
    progress,
    element("small", { title: "The image's axes. To change them, pass axes=." }, view.scene.title),
  );
}
