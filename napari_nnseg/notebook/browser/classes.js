// The list of classes: choose, name, colour, add and remove them.

import { button, element, input, reveal, section, swatches, update } from "./dom.js";

const SCORE_HELP = "Share of this class's marks that is labelled right when they are left out";

function classRow(view, id) {
  const { marks } = view;
  const key = button("", "Draw with this class");
  const colour = input("color", "Class colour", {
    onchange: () => marks.edit("put_class", { id, colour: colour.value }),
  });
  // The field lies unseen over the text, which wraps, and takes no single click.
  const text = element("span");
  const name = input("text", "Class name", {
    placeholder: `Class ${id}`,
    onchange: () => marks.edit("put_class", { id, name: name.value.trim() || String(id) }),
    onblur: () => view.set(),
  });
  const rename = () => (name.focus({ preventScroll: true }), name.select());
  const label = element(
    "div",
    {
      className: "nnseg-name",
      title: `Double-click to rename it. Its value in the labels is ${id}.`,
      ondblclick: () => name.matches(":focus") || rename(),
    },
    text,
    name,
  );
  const objects = input("checkbox", "Objects", {
    title: "Objects: cut this class's cells apart, and count them",
    onchange: () => marks.edit("set_objects", { id, on: objects.checked }),
  });
  const score = element("small", { title: SCORE_HELP });
  const remove = button("×", "Remove this class and its shapes", (event) => {
    event.stopPropagation();
    // The second click of a double click falls on the row that has moved up.
    if (event.detail < 2) marks.edit("remove_class", { id });
    view.focus();
  });
  const node = element("div", { className: "nnseg-class", onclick: () => marks.choose(id) });
  node.append(key, colour, label, score, button("✎", "Rename it", rename), objects, remove);
  return { node, key, colour, name, text, score, objects };
}

export function classPanel(view) {
  const { marks } = view;
  const list = element("div", { className: "nnseg-list" });
  const found = element("div", { className: "nnseg-swatches" });
  let [rows, revealed, legend] = [new Map(), null, ""];

  view.watch(() => {
    const { classes } = marks;
    const { status, settings } = view;
    const before = String([...rows.keys()]);
    rows = new Map(classes.map(({ id }) => [id, rows.get(id) ?? classRow(view, id)]));
    if (String([...rows.keys()]) !== before) {
      list.replaceChildren(...[...rows.values()].map(({ node }) => node));
    }
    classes.forEach((each, at) => {
      const { node, key, colour, name, text, score, objects } = rows.get(each.id);
      const given = each.name === String(each.id) ? "" : each.name;
      const share = status.accuracy?.[each.id];
      update(node, { ariaCurrent: String(each.id === marks.classId) });
      update(key, { textContent: at < 10 ? String((at + 1) % 10) : "·" });
      // Its picker may be open, on a colour that is not chosen yet.
      if (colour.defaultValue !== each.colour) colour.defaultValue = colour.value = each.colour;
      update(text, { textContent: given || name.placeholder });
      if (!name.matches(":focus")) update(name, { value: given });
      const textContent = share === undefined ? "" : `${Math.round(100 * share)}%`;
      if (!view.hushed) update(score, { textContent });
      if (marks.saved) update(objects, { checked: Boolean(settings?.objects.includes(each.id)) });
    });
    const chosen = rows.get(marks.classId)?.node;
    if (chosen && chosen !== revealed) reveal((revealed = chosen), list);
    if (status.state !== "working" && legend !== (legend = String(status.found))) {
      found.replaceChildren(...swatches(status.found ?? []));
    }
  });

  return section(
    "Classes",
    list,
    element(
      "div",
      { className: "nnseg-spread" },
      button("Add class", "", () => marks.addClass()),
      element("small", {}, "Tick a class to count its objects"),
    ),
    found,
  );
}
