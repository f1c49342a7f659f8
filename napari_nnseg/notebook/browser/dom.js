// Builds elements. Strings only ever become text nodes, so names cannot turn into markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function button(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

export function input(type, label, properties = {}) {
  return element("input", { type, ariaLabel: label, ...properties });
}

export function row(text, ...controls) {
  return element("label", { className: "nnseg-row" }, element("span", {}, text), ...controls);
}

export function section(heading, ...children) {
  return element("section", {}, element("header", {}, heading), ...children);
}

export function setChoices(select, choices, chosen) {
  if (String([...select.options].map((each) => each.value)) !== String(choices)) {
    select.replaceChildren(...choices.map((each) => new Option(each, each)));
  }
  select.value = chosen;
}

// Writing a property, even its old value, can make the browser lay the page out again.
export function update(node, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (node[name] !== value) node[name] = value;
  }
}
