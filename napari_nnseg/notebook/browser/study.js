// The line above the picture: a study's images, or else the offer of earlier work.

import { button, element, setChoices, update } from "./dom.js";

export function studyBar(view) {
  const { link } = view;
  const send = (type, fields) => () => {
    link.send(type, fields);
    view.set({ complaint: "" });
  };
  const images = element("select", {
    ariaLabel: "Image",
    onchange: () => link.send("go", { name: images.value }),
  });
  const approve = button("Approve", "Freeze these labels, and go on (Y)", send("approve"));
  const reopen = button("Reopen", "Let this image follow the model again", send("reopen"));
  const moves = element(
    "div",
    { className: "nnseg-group" },
    button("◀", "The previous image (Shift+N)", send("go", { by: -1 })),
    images,
    button("▶", "The next image (N)", send("go", { by: 1 })),
  );
  const text = element("span");
  const restore = button("Restore", "Bring that work back", send("restore"));
  const dismiss = button("Dismiss", "Start afresh. That work is kept.", send("dismiss"));
  const keep = button("Make a study", "Keep this image and its marks as a study", send("keep"));
  const parts = [moves, approve, reopen, text, restore, dismiss, keep];
  parts.forEach((part) => (part.hidden = true));

  link.on("study", ({ names, approved, offer, note }) => {
    view.inStudy = names.length > 0;
    const frozen = approved.includes(view.scene.image);
    setChoices(images, names, view.scene.image);
    const done = new Set(approved);
    for (const option of images.options) {
      update(option, { textContent: `${done.has(option.value) ? "✓ " : ""}${option.value}` });
    }
    update(text, { textContent: note, hidden: false });
    update(moves, { hidden: !view.inStudy });
    update(approve, { hidden: !view.inStudy || frozen });
    update(reopen, { hidden: !frozen });
    for (const each of [restore, dismiss]) update(each, { hidden: !offer });
    update(keep, { hidden: view.inStudy || offer });
  });

  return element("div", { className: "nnseg-study" }, ...parts);
}
