// Draws the input of each stage's tasks: the partitions of a shuffle, and the splits of a map.

import { h, note, surface } from "./dom.js";
import { count, plural, size } from "./format.js";

const height = 150, gutter = 58, foot = 20;

export function partitionsTab(panel) {
  return ({ stages, attempts }) => {
    const sizes = stages.map((stage) => new Float64Array(stage.tasks).fill(NaN));
    for (const { stage, task, bytes, state } of attempts) {
      if (bytes > 0 || state === "succeeded") sizes[stage][task] = bytes;
    }
    panel.replaceChildren();
    for (const i of [...stages.keys()].sort((a, b) => !stages[a].from - !stages[b].from)) chart(panel, stages[i], sizes[i]);
  };
}

function chart(panel, stage, sizes) {
  const known = sizes.filter((bytes) => bytes >= 0).sort(), largest = known.at(-1), canvas = largest > 0 && h("canvas", { role: "img", "aria-label": "Bytes of each task" });
  const summary = canvas && `median ${size(known[(known.length - 1) >> 1])}, largest ${size(largest)} (task ${sizes.indexOf(largest)})`;
  panel.append(h("div", { class: "card chart" },
    h("div", { class: "spread" }, h("strong", {}, `${stage.name}: ${plural(stage.tasks, stage.from ? "partition" : "split")}`), h("span", {}, summary)),
    canvas || note(known.length > 0 ? "These tasks have no input." : "A task's size is known once it has its input.")));
  if (!canvas) return;

  const { pen, width, colour } = surface(canvas, height), floor = height - foot;
  const step = Math.min((width - gutter) / sizes.length, 72), perBar = Math.ceil(2 / step), gap = step > 6 ? step / 6 : 0;
  for (const share of [0, 0.5, 1]) {
    const y = floor - share * (floor - 8);
    Object.assign(pen, { fillStyle: colour("line") }).fillRect(gutter, y, width, 1);
    Object.assign(pen, { fillStyle: colour("faint") }).fillText(size(largest * share), 0, y);
  }
  // Where tasks share a bar, it shows the largest.
  for (let task = 0, labelled = -Infinity; task < sizes.length; task += perBar) {
    const bytes = sizes.subarray(task, task + perBar).reduce((most, other) => (other > most ? other : most), 0);
    const x = gutter + task * step, tall = bytes && Math.max((bytes / largest) * (floor - 8), 1);
    Object.assign(pen, { fillStyle: colour(stage.from ? "reduce" : "map") }).fillRect(x + gap / 2, floor - tall, step * perBar - gap, tall);
    if (x - labelled >= 64 && x < width - 40) Object.assign(pen, { fillStyle: colour("faint") }).fillText(count(task), (labelled = x) + gap / 2, floor + 12);
  }
  canvas.onpointermove = ({ offsetX }) => {
    const task = Math.floor((offsetX - gutter) / step);
    canvas.title = sizes[task] >= 0 ? `task ${task}: ${size(sizes[task])}` : "";
  };
}
