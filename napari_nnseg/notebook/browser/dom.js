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
  const parts = [element("summary", {}, heading), ...children];
  return element("details", { className: "nnseg-section", open: true }, ...parts);
}

export function fold(heading, ...children) {
  return element("details", {}, element("summary", {}, heading), ...children);
}

// For classes, each as [id, name, colour].
export function swatches(classes) {
  return classes.map(([, name, colour]) =>
    element("span", {}, element("i", { style: `background: ${colour}` }), name),
  );
}

export function setChoices(select, choices, chosen, texts = choices) {
  const held = [...select.options].map((each) => [each.value, each.textContent]);
  if (String(held) !== String(choices.map((each, at) => [each, texts[at]]))) {
    select.replaceChildren(...choices.map((each, at) => new Option(texts[at], each)));
  }
  update(select, { value: String(chosen) });
}

// Scrolls only this list; scrollIntoView would move the notebook too.
export function reveal(node, list) {
  const [inner, outer] = [node, list].map((each) => each.getBoundingClientRect());
  const heading = list.querySelector("thead")?.offsetHeight ?? 0;
  const below = inner.bottom - outer.top - list.clientHeight;
  list.scrollTop += Math.min(Math.max(below, 0), inner.top - outer.top - heading);
}

// Writing a property, even its old value, can make the browser lay the page out again.
export function update(node, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (node[name] !== value) node[name] = value;
  }
}
