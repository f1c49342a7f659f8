// Under the picture: a study's images, its table, and the table of objects, one at a time.

import { button, element, update } from "./dom.js";
import { imageList } from "./images.js";
import { chooseObject } from "./objects.js";
import { pagedTable } from "./pages.js";

export function lists(view) {
  const offered = () => [
    ...(view.inStudy ? ["Images", "Study table"] : []),
    ...(view.counting ? ["Object table"] : []),
  ];
  // Until the user chooses, the first that there is. A second click folds it away.
  const open = () => (view.list === "" || offered().includes(view.list) ? view.list : offered()[0]);
  const whileOpen = (name, version) => () => (open() === name ? version() : null);
  const objects = pagedTable(
    view,
    "rows",
    whileOpen("Object table", () => view.objects.version),
    (position) => chooseObject(view, "locate", { position, version: view.objects.version }),
  );
  const all = {
    Images: imageList(
      view,
      whileOpen("Images", () => view.study.versions.images),
    ),
    "Study table": pagedTable(
      view,
      "areas",
      whileOpen("Study table", () => view.study.versions.areas),
    ),
    "Object table": objects,
  };
  objects.body.classList.add("nnseg-clickable");

  const bar = element("div", { className: "nnseg-tabs" });
  const node = element("div", { className: "nnseg-lists", hidden: true }, bar);
  const extras = Object.entries(all).map(([name, { body, controls }]) => {
    const tab = button(name, "", () => view.set({ list: open() === name ? "" : name }));
    const extra = element("div", {}, ...controls);
    bar.append(tab);
    node.append(body);
    view.watch(() => {
      update(tab, { hidden: !offered().includes(name), ariaPressed: String(open() === name) });
      for (const each of [body, extra]) update(each, { hidden: open() !== name });
    });
    return extra;
  });
  bar.append(...extras);
  view.watch(() => {
    update(node, { hidden: !offered().length });
    objects.choose(view.object?.position ?? null);
  });
  return node;
}
