// Draws the stages from left to right, each to the right of all that it waits for.

import { h, meter, svg } from "./dom.js";
import { count, share, size } from "./format.js";

const width = 250, height = 112, across = 72, down = 16;

export function graph({ stages, status }) {
  const byName = new Map(stages.map((stage) => [stage.name, stage])), places = new Map(), filled = [];
  const before = (stage) => [...(stage.from ?? []), ...(stage.sampled_by ?? [])].map((name) => byName.get(name));
  function place(stage) {
    if (!places.has(stage)) {
      const column = Math.max(-1, ...before(stage).map((other) => place(other).column)) + 1;
      filled[column] = (filled[column] ?? 0) + 1;
      places.set(stage, { column, x: column * (width + across), y: (filled[column] - 1) * (height + down) });
    }
    return places.get(stage);
  }
  stages.forEach(place);

  const edges = stages.flatMap((stage) => before(stage).map((source) => edge(place(source), place(stage), !stage.from?.includes(source.name))));
  const whole = { width: filled.length * (width + across) - across, height: Math.max(...filled) * (height + down) - down };
  return h("div", { class: "graph" }, h("div", { style: { width: `${whole.width}px`, height: `${whole.height}px` } },
    svg("svg", whole, edges), stages.map((stage, i) => box(stage, status.stages[i], status.state, place(stage)))));
}

function edge(from, to, sampling) {
  const x1 = from.x + width, y1 = from.y + height / 2, x2 = to.x - 2, y2 = to.y + height / 2, bend = x2 - across / 2;
  return [
    svg("path", { d: `M${x1} ${y1} H${x2 - across + 2} C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`, class: sampling ? "sampling" : null }),
    svg("path", { d: `M${x2 - 6} ${y2 - 4} l6 4 l-6 4` }),
  ];
}

function box(plan, stage, state, { x, y }) {
  const done = stage.done === stage.tasks;
  const ends = [plan.inputs && `reads ${plan.inputs.join(", ")}`, plan.outputs && `writes ${plan.outputs.join(", ")}`].filter(Boolean).join("; ");
  const what = (stage.running > 0 && stage.note) || ends || "feeds a shuffle";
  return h("div", { class: "card stage", style: { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` } },
    h("div", { class: "spread" }, h("strong", {}, stage.name), h("span", {}, stage.bytes > 0 && (done ? size(stage.bytes) : `${size(stage.done_bytes)} of ${size(stage.bytes)}`))),
    meter(share(stage), done ? "succeeded" : state),
    h("div", { class: "spread" }, h("span", {}, `${count(stage.done)} / ${count(stage.tasks)} tasks`, stage.running > 0 && `, ${count(stage.running)} running`),
      stage.failed_attempts > 0 && h("span", { class: "bad" }, `${count(stage.failed_attempts)} failed`)),
    h("div", { class: "path", title: what }, what));
}
