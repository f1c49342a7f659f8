// The choice of method, and its options.

import { element, fold, section, setChoices } from "./dom.js";
import { optionRow } from "./options.js";

export function methodPanel(view) {
  const send = (fields) => view.link.command("settings", fields);
  const method = element("select", {
    ariaLabel: "Method",
    onchange: () => send({ method: method.value }),
  });
  const summary = element("p");
  const [basic, advanced] = [element("div"), element("div")];
  let [built, rows] = [null, []];

  view.link.on("settings", (settings) => {
    setChoices(method, settings.methods, settings.method);
    if (built !== (built = settings.method)) {
      summary.textContent = settings.summary;
      [basic, advanced].forEach((list) => list.replaceChildren());
      rows = settings.specs.map((spec) => {
        const made = optionRow(spec, view.scene, (to) => send({ values: { [spec.name]: to } }));
        (spec.basic ? basic : advanced).append(made.node);
        return made;
      });
    }
    rows.forEach(({ show }) => show(settings.values));
  });

  return section("Method", method, summary, basic, fold("More options", advanced));
}
