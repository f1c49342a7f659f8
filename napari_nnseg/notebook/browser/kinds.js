// The controls that sort objects into kinds: by example, or by a threshold on a histogram.

import { clamp } from "./camera.js";
import { element, input, row, setChoices, update } from "./dom.js";

const rounded = (value) => +value.toPrecision(4);

export function byExample(view, tool) {
  const name = input("text", "Kind", {
    placeholder: "such as mitotic",
    title: "The kind of the objects that you click next",
    oninput: () => view.set({ kind: name.value, tool: "example" }),
  });
  const counted = element("p");
  view.watch(() => {
    update(name, { value: view.kind });
    update(counted, { textContent: view.objects.examples ?? "" });
  });
  return [row("Kind", name, tool), counted];
}

function histogram(colours, moved, chosen) {
  const [first, last] = [element("small"), element("small")];
  const bars = element("div", { role: "img", ariaLabel: "Histogram" });
  bars.title = "Click or drag to set the threshold";
  let [counts, low, high] = [[], 0, 1];
  const valueAt = ({ clientX }) => {
    const { left, width } = bars.getBoundingClientRect();
    return rounded(low + (high - low) * clamp((clientX - left) / width, 0, 1));
  };
  const held = (event) => bars.hasPointerCapture(event.pointerId);
  bars.onpointerdown = (event) => counts.some(Boolean) && bars.setPointerCapture(event.pointerId);
  bars.onpointermove = (event) => held(event) && moved(valueAt(event));
  bars.onpointerup = (event) => held(event) && chosen(valueAt(event));
  return {
    node: element("div", { className: "nnseg-histogram" }, bars, first, last),
    fill(answer) {
      ({ counts, low, high } = answer);
      const height = (count) => (100 * count) / Math.max(...counts, 1);
      const bar = (count) => element("b", { style: `height: ${height(count)}%` });
      bars.replaceChildren(...counts.map(bar));
      [first.textContent, last.textContent] = [low, high].map(rounded);
    },
    // With null, all bars are grey.
    cutAt(value) {
      [...bars.children].forEach((bar, at) => {
        const middle = low + ((high - low) * (at + 0.5)) / counts.length;
        bar.style.background = value === null ? "" : colours[Number(middle >= value)];
      });
    },
  };
}

export function byThreshold(view) {
  const { link } = view;
  const show = (value) => {
    field.value = value ?? "";
    chart.cutAt(value);
  };
  const set = (value) => {
    show(value);
    link.command("objects", { action: "set_threshold", column: column.value, value });
  };
  let [picked, drawn] = [null, ""];
  const column = element("select", {
    ariaLabel: "Measurement",
    onchange: () => ((picked = column.value), view.set()),
  });
  const field = input("number", "Threshold", {
    title: "The least that is positive",
    step: "any",
    onchange: () => field.value !== "" && set(field.valueAsNumber),
  });
  const chart = histogram(view.scene.palette, show, set);

  view.watch(async () => {
    const { measurements, measurement, threshold, version } = view.objects;
    if (!measurements?.length || !column.closest("details").open) return;
    const name = [picked, measurement, measurements[0]].find((each) => measurements.includes(each));
    if (drawn === (drawn = JSON.stringify([name, threshold, version]))) return;
    setChoices(column, measurements, name);
    const answer = await link.request("histogram", { column: name });
    if (answer?.counts) chart.fill(answer);
    else if (!answer) drawn = "";
    show(threshold?.column === name ? threshold.value : null);
  });
  return [row("Of", column), row("From", field), chart.node];
}
