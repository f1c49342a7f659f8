// Puts one view together.

import { classPanel } from "./classes.js";
import { displayPanel } from "./display.js";
import { element, update } from "./dom.js";
import { holdFocus } from "./focus.js";
import { listenToKeys } from "./keys.js";
import { Link } from "./link.js";
import { lists } from "./lists.js";
import { methodPanel } from "./method.js";
import { objectPanel } from "./objects.js";
import { planeSliders } from "./planes.js";
import { listenToPointer } from "./pointer.js";
import { statusBar } from "./status.js";
import { studyBar } from "./study.js";
import { toolbar } from "./toolbar.js";
import { View } from "./view.js";

const REPLACED =
  "This output is from an earlier run of its cell: the notebook had not been saved since. " +
  "To see your current marks, run the widget's name, such as viewer, in a cell of its own.";
// What the view of a study's next image takes over.
const CARRIED = "tool part brush kind opacity overlayShown outlined only list study".split(" ");

// Each image of a study gets a view of its own, which takes over the tool, the class and the focus.
export function show(model, host) {
  if (model.get("_replaced")) {
    host.append(element("div", { className: "nnseg nnseg-notice", role: "status" }, REPLACED));
    return () => host.replaceChildren();
  }
  const closing = new AbortController();
  const link = new Link(model, closing.signal);
  let [view, root] = build(model.get("_scene"), link);
  host.append(root);
  const rebuild = () => {
    const [old, oldRoot, focused] = [view, root, root.matches(":focus-within")];
    old.polygon?.finish();
    old.closing.abort();
    [view, root] = build(model.get("_scene"), link);
    for (const name of CARRIED) view[name] = old[name];
    view.marks.classId = old.marks.classId;
    oldRoot.replaceWith(root);
    if (focused) view.focus();
  };
  model.on("change:_scene", rebuild);
  window.addEventListener("pagehide", () => view.unsent.keep(), { signal: closing.signal });
  return () => {
    model.off("change:_scene", rebuild);
    view.unsent.keep();
    [closing, view.closing].forEach((each) => each.abort());
    link.send("bye");
    root.remove();
  };
}

function build(scene, link) {
  const view = new View(scene, link);
  const panels = [classPanel, objectPanel, displayPanel, methodPanel].map((make) => make(view));
  const root = element(
    "div",
    // The last two keep MathJax away from names with dollar signs.
    { className: "nnseg tex2jax_ignore mathjax_ignore" },
    studyBar(view),
    toolbar(view),
    element("div", { className: "nnseg-main" }, view.stage.frame, planeSliders(view)),
    element("div", { className: "nnseg-side" }, element("div", {}, ...panels)),
    statusBar(view),
    lists(view),
  );
  // A fold that opens may have something to fetch.
  root.addEventListener("toggle", () => view.set(), { capture: true });
  link.on("link", () => {
    if (link.connection !== "gone") return;
    view.unsent.keep();
    // No other plane or tile will come, so the picture must stay as it is.
    const controls = ":scope > :not(.nnseg-status), .nnseg-status > :not(span)";
    root.querySelectorAll(controls).forEach((part) => (part.inert = true));
  });
  // For scripts that drive the widget and must know when it has caught up.
  view.watch(() => {
    const saved = view.marks.saved && link.heard;
    update(root.dataset, {
      revision: String(view.status.revision ?? ""),
      image: scene.image,
      state: link.connection === "connected" ? (view.status.state ?? "") : link.connection,
      loaded: String(view.stage.loaded),
      saved: String(saved),
      fresh: String(saved && view.overlay.fresh),
    });
  });
  listenToPointer(view);
  listenToKeys(view, root);
  holdFocus(view, root);
  link.greet();
  view.set();
  return [view, root];
}
