// A control for each option that the kernel describes.

import { element, input, row, setChoices } from "./dom.js";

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

// Returns the option's row, and a function that shows its value among the kernel's `values`.
export function optionRow(spec, { channels, channelNames }, change) {
  const heading = spec.name.replaceAll("_", " ");
  const several = spec.kind === "names";
  const { node, show } = several
    ? channelControl(channelNames, channels.length, change)
    : control(spec, change);
  const line = several
    ? element("div", { className: "nnseg-row", hidden: channels.length < 2 }, heading, node)
    : row(heading, node);
  line.title = `${spec.help}\n${spec.name}: ${spec.rule}`;
  return { node: line, show: (values) => show(values[spec.name]) };
}
