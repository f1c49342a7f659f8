// The panel of objects: their count, the tools that fix them, and their size.

import { button, element, fold, row, section, setChoices, update } from "./dom.js";
import { byExample, byThreshold } from "./kinds.js";
import { optionRow } from "./options.js";

// The object that is highlighted, and whose row is shown.
export async function chooseObject(view, what, fields) {
  const answer = await view.link.request(what, fields);
  if (!answer) return;
  view.set({ complaint: answer.error, object: answer.error ? null : answer });
  if (what === "locate" && !answer.error) {
    view.set({ plane: answer.outline.plane });
    view.camera.goTo(answer.outline.box);
  }
}

function sizeControls(view) {
  const adjust = (values) => view.link.command("objects", { action: "adjust", ...values });
  const sizes = element("div");
  const around = element("select", {
    ariaLabel: "around",
    title: "The class that makes the cell around each object, such as cytoplasm",
    onchange: () => adjust({ around: Number(around.value) ? [Number(around.value)] : [] }),
  });
  let rows = null;
  view.link.on("settings", ({ objectSpecs, values }) => {
    rows ??= objectSpecs.map((spec) => {
      const made = optionRow(spec, view.scene, (value) => adjust({ [spec.name]: value }));
      sizes.append(made.node);
      return made;
    });
    rows.forEach(({ show }) => show(values));
  });
  view.watch(() => {
    const { settings, marks } = view;
    if (!view.counting || !marks.saved) return;
    const others = marks.classes.filter(({ id }) => !settings.objects.includes(id));
    const [ids, names] = [others.map(({ id }) => id), others.map(({ name }) => name)];
    setChoices(around, [0, ...ids], settings.around[0] ?? 0, ["(nothing)", ...names]);
  });
  return [sizes, row("around", around)];
}

export function objectPanel(view) {
  const { link, scene } = view;
  const tools = Object.entries(scene.objectTools).map(([tool, help]) => {
    const text = tool[0].toUpperCase() + tool.slice(1);
    const node = button(text, help, () => view.set({ tool }));
    view.watch(() => update(node, { ariaPressed: String(view.tool === tool) }));
    return node;
  });
  const example = tools.pop();
  const [count, hint] = [element("div", { className: "nnseg-count" }), element("p")];
  const problem = element("div", { className: "nnseg-error" });
  const measure = button("Measure all", "Find all objects of the slide", () =>
    link.command("objects", { action: "measure" }),
  );
  const clear = button("Clear kinds", "Forget the threshold and the examples", () =>
    link.command("objects", { action: "clear_kinds" }),
  );

  link.on("objects", (objects) => {
    // Its number may be another object's now.
    if (objects.version !== view.objects.version) view.set({ object: null });
    view.set({ objects });
  });
  const panel = section(
    "Objects",
    count,
    problem,
    measure,
    element("div", { className: "nnseg-tools" }, ...tools),
    hint,
    fold("Size and cells", ...sizeControls(view)),
    fold("Kinds by example", ...byExample(view, example)),
    fold("Kinds by threshold", ...byThreshold(view)),
    clear,
  );
  view.watch(() => {
    const { objects, counting, tool, settings } = view;
    if (!(tool in scene.objectTools)) view.drawingTool = tool;
    else if (settings && !counting) view.set({ tool: view.drawingTool });
    update(panel, { hidden: !counting });
    update(count, { textContent: objects.text ?? "" });
    update(problem, { textContent: objects.problem ?? "" });
    update(hint, { textContent: scene.objectTools[tool] ?? "" });
    update(measure, { hidden: !objects.unmeasured });
    update(clear, { hidden: !objects.sorted && !objects.examples });
  });
  return panel;
}
