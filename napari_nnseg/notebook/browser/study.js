// The line above the picture: a study's images, or else the offer of earlier work.

import { button, element, setChoices, update } from "./dom.js";

export function studyBar(view) {
  const { link, scene } = view;
  const send = (action, fields) => () => link.command("study", { action, ...fields });
  const images = element("select", {
    ariaLabel: "Image",
    onchange: () => send("go", { name: images.value })(),
  });
  const approve = button("Approve", "Freeze these labels, and go on (Y)", send("approve"));
  const reopen = button(
    "Reopen",
    "Withdraw the approval, to follow the model again",
    send("reopen"),
  );
  const moves = element(
    "div",
    { className: "nnseg-group" },
    button("◀", "The previous image (Shift+N)", send("go", { by: -1 })),
    images,
    button("▶", "The next image (N)", send("go", { by: 1 })),
  );
  const text = element("span");
  // What the kernel has saved comes first, and brings the classes of what it never got.
  const answer = (action, forUnsent) => () => (view.study.offer ? send(action) : forUnsent)();
  const restore = button(
    "Restore",
    "Bring that work back",
    answer("restore", () => view.unsent.draw()),
  );
  const dismiss = button(
    "Dismiss",
    "Go on without it",
    answer("dismiss", () => view.unsent.forget()),
  );
  const older = button("Older", "Offer the work before that", send("older"));
  const keep = button("Make a study", "Keep this image and its marks as a study", send("keep"));
  const bar = element("div", {}, moves, approve, reopen, text, restore, older, dismiss, keep);

  link.on("study", (study) => {
    const done = new Set(study.approved);
    const texts = study.names.map((name) => `${done.has(name) ? "✓ " : ""}${name}`);
    setChoices(images, study.names, scene.image, texts);
    view.set({ study });
  });
  view.watch(() => {
    const { study, inStudy } = view;
    const unsent = view.unsent.count;
    const frozen = study.approved.includes(scene.image);
    const offer = link.heard && link.connection !== "gone" && (study.offer || unsent > 0);
    const lost = `${unsent} shape${unsent === 1 ? "" : "s"} had not reached the kernel.`;
    const note = offer && !study.offer ? lost : study.note;
    update(bar, { className: `nnseg-study${offer ? " nnseg-offer" : ""}` });
    update(text, { textContent: note, title: note });
    update(moves, { hidden: !inStudy });
    update(approve, { hidden: !inStudy || frozen });
    update(reopen, { hidden: !frozen });
    for (const each of [restore, dismiss]) update(each, { hidden: !offer });
    update(older, { hidden: !(offer && study.older) });
    update(keep, { hidden: !link.heard || inStudy || offer });
  });
  return bar;
}
