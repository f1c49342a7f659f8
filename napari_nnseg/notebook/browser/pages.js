// A long list, of which the kernel sends one page at a time.

import { button, element, reveal, update } from "./dom.js";

// While a study is being labelled, its lists change many times a second.
const REST_MS = 150;

// `version` tells when to ask again, and is null while the list is out of sight. `fill` is given
// each answer. Returns the buttons that turn the pages, and `ask`, which changes the request.
export function pager(view, what, version, fill) {
  let [wanted, asked, asking, page] = [{ start: 0 }, "", false, {}];
  const ask = (fields) => {
    wanted = { ...wanted, find: null, ...fields };
    view.set();
  };
  const text = element("small");
  const back = button("‹", "The page before", () => ask({ start: page.start - page.size }));
  const on = button("›", "The next page", () => ask({ start: page.start + page.size }));
  const node = element("div", { className: "nnseg-pager", hidden: true }, text, back, on);

  view.watch(async () => {
    if (version() === null || asking || !view.link.heard) return;
    if (asked === (asked = JSON.stringify([version(), wanted]))) return;
    asking = true;
    const answer = await view.link.request(what, wanted);
    setTimeout(() => ((asking = false), view.set()), REST_MS);
    if (!answer) return (asked = "");
    const { start, size, total = 0 } = (page = answer);
    const [from, to, all] = [start + 1, Math.min(start + size, total), total].map((number) =>
      number.toLocaleString("en"),
    );
    update(node, { hidden: !(total > size) });
    update(text, { textContent: `${from}–${to} of ${all}` });
    update(back, { disabled: !start });
    update(on, { disabled: start + size >= total });
    fill(answer);
  });
  return { node, ask };
}

// A click on a heading sorts by it. `clicked` is given a row's position in the unsorted table.
export function pagedTable(view, what, version, clicked = null) {
  const body = element("div", { className: "nnseg-table" });
  let [sort, descending, chosen, rows] = [null, false, null, new Map()];
  const heading = (name) => {
    const onclick = () => {
      [sort, descending] = [name, name === sort && !descending];
      ask({ sort, descending, start: 0 });
    };
    const ariaSort = name === sort ? (descending ? "descending" : "ascending") : null;
    return element("th", { ariaSort, onclick, title: "Sort by this" }, name);
  };
  const mark = () => {
    rows.forEach((node, position) => update(node, { ariaSelected: String(position === chosen) }));
    if (rows.has(chosen)) reveal(rows.get(chosen), body);
  };
  const { node, ask } = pager(view, what, version, (page) => {
    rows = new Map(
      page.rows?.map((texts, at) => {
        const position = page.positions[at];
        const cells = texts.map((text) => element("td", { title: text }, text));
        return [
          position,
          element("tr", { onclick: clicked && (() => clicked(position)) }, ...cells),
        ];
      }),
    );
    if (!page.rows) return body.replaceChildren(element("p", {}, page.note ?? page.error ?? ""));
    const head = element("thead", {}, element("tr", {}, ...page.columns.map(heading)));
    body.replaceChildren(element("table", {}, head, element("tbody", {}, ...rows.values())));
    mark();
  });
  const choose = (position) => {
    if (chosen === (chosen = position)) return;
    if (position === null || rows.has(position)) mark();
    else ask({ find: position });
  };
  return { body, controls: [node], choose };
}
