// A study's images, each with a picture, its state and its shares.

import { button, element, input, update } from "./dom.js";
import { pager } from "./pages.js";

export function imageList(view, version) {
  const { link, scene } = view;
  const study = (action, fields) => link.command("study", { action, ...fields });
  const body = element("div", { className: "nnseg-cards" });
  let cards = new Map();

  const newCard = (name) => {
    const [picture, state, facts] = ["img", "small", "small"].map((tag) => element(tag));
    picture.alt = "";
    picture.onload = () => URL.revokeObjectURL(picture.src);
    const node = button(picture, name, () => study("go", { name }));
    node.append(element("div", {}, element("span", {}, name), state, facts));
    node.ariaCurrent = String(name === scene.image);
    return { node, picture, state, facts };
  };
  const { node, ask } = pager(view, "images", version, (page) => {
    if (!page.cards) return body.replaceChildren(element("p", {}, page.error));
    // Cards stay in place, or one could be replaced between the press and the release of a click.
    cards = new Map(page.cards.map(({ name }) => [name, cards.get(name) ?? newCard(name)]));
    page.cards.forEach((each, at) => {
      const { node, picture, state, facts } = cards.get(each.name);
      const className = each.approved ? "nnseg-approved" : each.doubtful ? "nnseg-doubtful" : "";
      update(node, { title: [each.name, each.state, each.facts].join("\n") });
      update(state, { textContent: each.state, className });
      update(facts, { textContent: each.facts });
      const bytes = page.buffers[at];
      if (bytes?.byteLength) picture.src = URL.createObjectURL(new Blob([bytes]));
    });
    const nodes = [...cards.values()].map(({ node }) => node);
    if (body.children.length !== nodes.length || nodes.some((n, at) => n !== body.children[at])) {
      body.replaceChildren(...nodes);
    }
  });
  ask({ find: scene.image });

  const lead = element("small");
  const go = button(
    "Go there",
    "It best stands for the images that are unlike the marked ones",
    () => study("go", { name: view.study.suggestion }),
  );
  const ranking = input("checkbox", "Most doubtful first", {
    onchange: () => study("rank", { on: ranking.checked }),
  });
  view.watch(() => {
    const { suggestion, surveying } = view.study;
    const waiting = surveying ? "Labelling the other images…" : "";
    update(lead, { textContent: suggestion ? `Mark ${suggestion} next.` : waiting });
    update(go, { hidden: !suggestion });
    if (view.marks.saved) update(ranking, { checked: Boolean(view.study.ranking) });
  });
  return { body, controls: [lead, go, element("label", {}, ranking, ranking.ariaLabel), node] };
}
