// The list of classes: choose, name, colour, add and remove them.

import { button, element, input, section, update } from "./dom.js";

const SCORE_HELP = "Share of this class's marks that is labelled right when they are left out";

function classRow(view, id) {
  const { marks } = view;
  const key = button("", "Draw with this class", () =>
    view.stage.canvas.focus({ preventScroll: true }),
  );
  const colour = input("color", "Class colour", {
    onchange: () => marks.edit("put_class", { id, colour: colour.value }),
  });
  const name = input("text", "Class name", {
    placeholder: `Class ${id}`,
    title: `Its name. Its value in the labels is ${id}.`,
    onchange: () => marks.edit("put_class", { id, name: name.value.trim() || String(id) }),
  });
  const objects = input("checkbox", "Objects", {
    title: "Objects: cut this class's cells apart, and count them",
    onchange: () => marks.edit("set_objects", { id, on: objects.checked }),
  });
  const score = element("small", { title: SCORE_HELP });
  const remove = button("×", "Remove this class and its shapes", (event) => {
    event.stopPropagation();
    marks.edit("remove_class", { id });
    view.stage.canvas.focus({ preventScroll: true });
  });
  const node = element("div", { className: "nnseg-class", onclick: () => marks.choose(id) });
  node.append(key, colour, name, score, objects, remove);
  return { node, key, colour, name, score, objects };
}

export function classPanel(view) {
  const { marks } = view;
  const list = element("div", { className: "nnseg-list" });
  const found = element("div", { className: "nnseg-found" });
  let rows = new Map();
  let counted = [];

  view.link.on("settings", (settings) => {
    counted = settings.objects;
    view.set();
  });

  view.link.on("marks", ({ classes }) => {
    const before = String([...rows.keys()]);
    rows = new Map(classes.map(({ id }) => [id, rows.get(id) ?? classRow(view, id)]));
    if (String([...rows.keys()]) !== before) {
      list.replaceChildren(...[...rows.values()].map(({ node }) => node));
    }
    classes.forEach((each, at) => {
      const { key, colour, name } = rows.get(each.id);
      update(key, { textContent: at < 10 ? String((at + 1) % 10) : "·" });
      update(colour, { value: each.colour });
      if (!name.matches(":focus"))
        update(name, { value: each.name === String(each.id) ? "" : each.name });
    });
  });

  view.link.on("status", (status) => {
    if (status.state === "working") return;
    found.replaceChildren(
      ...(status.found ?? []).map(([, name, colour]) =>
        element("span", {}, element("i", { style: `background: ${colour}` }), name),
      ),
    );
  });

  view.watch(() => {
    for (const [id, { node, score, objects }] of rows) {
      if (marks.saved) update(objects, { checked: counted.includes(id) });
      const share = view.status.accuracy?.[id];
      update(node, { ariaCurrent: String(id === marks.classId) });
      update(score, { textContent: share === undefined ? "" : `${Math.round(100 * share)}%` });
    }
  });

  return section(
    "Classes",
    list,
    button("Add class", "", () => marks.addClass()),
    found,
  );
}
