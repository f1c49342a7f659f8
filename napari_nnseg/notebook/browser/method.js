// The choice of method, and a control for each option that the kernel describes.

import { element, input, row, section, setChoices } from "./dom.js";

// A tick box for each channel. They are given by name where the file has names.
function channelControl(names, count, change) {
  const keys = Array.from({ length: count }, (_, at) => names[at] ?? at);
  const boxes = keys.map((key) =>
    input("checkbox", `Learn from ${key}`, {
      onchange() {
        const ticked = keys.filter((_, at) => boxes[at].checked);
        change(ticked.length < count ? ticked : []);
      },
    }),
  );
  const labels = boxes.map((box, at) => element("label", {}, box, String(keys[at])));
  const show = (chosen) =>
    boxes.forEach((box, at) => {
      box.checked = !chosen.length || chosen.includes(keys[at]) || chosen.includes(at);
    });
  return { node: element("div", { className: "nnseg-ticks" }, ...labels), show };
}

function control(spec, change) {
  if (spec.kind === "bool") {
    const box = input("checkbox", spec.name, { onchange: () => change(box.checked) });
    return { node: box, show: (value) => (box.checked = value) };
  }
  if (spec.kind === "choice") {
    const choices = [...new Set([...(spec.auto ? ["auto"] : []), ...spec.choices])];
    const select = element("select", {
      ariaLabel: spec.name,
      onchange: () => change(select.value),
    });
    return { node: select, show: (value) => setChoices(select, choices, value) };
  }
  const empty = spec.auto ? "auto" : spec.default;
  let typing = false;
  const field = input("number", spec.name, {
    min: spec.low,
    max: spec.high,
    step: spec.kind === "float" && spec.step === 1 ? "any" : spec.step,
    placeholder: empty,
    oninput: () => (typing = true),
    onblur: () => (typing = false),
    onchange() {
      typing = false;
      change(field.value === "" ? empty : Number(field.value));
    },
  });
  return { node: field, show: (value) => typing || (field.value = value === "auto" ? "" : value) };
}

export function methodPanel(view) {
  const send = (fields) => {
    view.link.send("settings", fields);
    view.set({ complaint: "" });
  };
  const method = element("select", {
    ariaLabel: "Method",
    onchange: () => send({ method: method.value }),
  });
  const summary = element("p");
  const [basic, advanced] = [element("div"), element("div")];
  let [built, controls] = [null, []];

  view.link.on("settings", (settings) => {
    setChoices(method, settings.methods, settings.method);
    const wanted = String([settings.method, ...settings.specs.map(({ name }) => name)]);
    if (wanted !== built) {
      built = wanted;
      summary.textContent = settings.summary;
      [basic, advanced].forEach((list) => list.replaceChildren());
      controls = settings.specs.map((spec) => {
        const change = (value) => send({ values: { [spec.name]: value } });
        const count = view.scene.channels.length;
        const several = spec.kind === "names";
        const made = several
          ? channelControl(settings.channelNames, count, change)
          : control(spec, change);
        const heading = spec.name.replaceAll("_", " ");
        const line = several
          ? element("div", { className: "nnseg-row", hidden: count < 2 }, heading, made.node)
          : row(heading, made.node);
        line.title = `${spec.help}\n${spec.name}: ${spec.rule}`;
        (spec.basic ? basic : advanced).append(line);
        return { ...made, name: spec.name };
      });
    }
    controls.forEach(({ name, show }) => show(settings.values[name]));
  });

  const more = element("details", {}, element("summary", {}, "More options"), advanced);
  return section("Method", method, summary, basic, more);
}
