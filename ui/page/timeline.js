// Draws the attempts by node and slot. It is one canvas, of which only the part in view is drawn, so any number of them is quick.

import { attemptCard } from "./details.js";
import { h, show, surface } from "./dom.js";
import { duration, label, plural } from "./format.js";

const gutter = 132, axis = 26, margin = 14, tallest = 460;
const legend = ["start", "map", "copy", "merge", "reduce", "commit", "failed", "stopped", "speculative"];

// Gives each attempt the first slot of its node that is free.
function lanesOf(attempts) {
  const nodes = new Map();
  for (const attempt of attempts.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
    if (!nodes.has(attempt.node)) nodes.set(attempt.node, []);
    const slots = nodes.get(attempt.node), free = slots.find((lane) => lane.attempts.at(-1).to <= attempt.from);
    if (free) free.attempts.push(attempt);
    else slots.push({ node: attempt.node, slot: slots.length, attempts: [attempt] });
  }
  const order = new Intl.Collator([], { numeric: true });
  return [...nodes.keys()].sort(order.compare).flatMap((node) => nodes.get(node));
}

export function timelineTab(panel) {
  const canvas = h("canvas", { role: "img" }), content = h("div", {}, canvas), detail = h("div", {});
  const scroller = h("div", { class: "card timeline", scroll: () => draw() }, content);
  const reset = h("button", { hidden: "", click: () => zoomTo(null) }, "Show all");
  let job, lanes = [], whole, zoom, drag, chosen, laneHeight;
  panel.append(h("div", { class: "legend" }, legend.map((name) => h("span", {}, h("i", { class: name }), name)),
    h("span", { class: "hint" }, "Click an attempt, or drag to zoom"), reset), scroller, detail);

  const range = () => zoom ?? whole;
  const msPerPixel = () => (range().to - range().from) / (canvas.clientWidth - gutter - margin);
  const timeAt = (x) => range().from + (x - gutter) * msPerPixel();

  function zoomTo(next) {
    zoom = next;
    reset.hidden = !zoom;
    draw();
  }

  function attemptAt({ offsetX, offsetY }) {
    const lane = offsetY > axis && offsetX > gutter && lanes[Math.floor((offsetY - axis + scroller.scrollTop) / laneHeight)];
    const time = timeAt(offsetX), slack = 2 * msPerPixel(), near = lane ? lane.attempts.filter((a) => a.from - slack <= time && time <= a.to + slack) : [];
    return near.find((a) => a.state === "failed") ?? near.find((a) => a.from <= time && time <= a.to) ?? near[0];
  }

  canvas.onpointerdown = (event) => {
    drag = { from: event.offsetX, to: event.offsetX };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const under = !drag && whole && attemptAt(event);
    canvas.title = under ? `${job.stages[under.stage].name}, task ${under.task}: ${under.state}, ${duration(under.to - under.from)}` : "";
    canvas.style.cursor = under ? "pointer" : "crosshair";
    if (drag) draw((drag.to = event.offsetX));
  };
  canvas.onpointerup = (event) => {
    if (!drag || !whole) return;
    const [left, right] = [drag.from, event.offsetX].map((x) => Math.max(x, gutter)).sort((a, b) => a - b), under = attemptAt(event);
    drag = null;
    if (right - left > 5) return zoomTo({ from: timeAt(left), to: Math.max(timeAt(right), timeAt(left) + 10) });
    chosen = under && label(job.status, under);
    update(job);
  };

  function draw() {
    if (!whole) return;
    const height = Math.min(axis + Math.max(lanes.length, 1) * laneHeight + 8, tallest), { pen, width, colour } = surface(canvas, height);
    const { from } = range(), scale = 1 / msPerPixel(), xOf = (time) => Math.min(Math.max(gutter + (time - from) * scale, gutter), width - margin);
    const fill = (name, ...box) => ((pen.fillStyle = colour(name)), pen.fillRect(...box));
    const first = Math.floor(scroller.scrollTop / laneHeight), ticks = ticksOf(range(), whole.from, width);

    for (const time of ticks) fill("line", xOf(time), axis, 1, height);
    lanes.slice(first, first + Math.ceil(height / laneHeight)).forEach((lane, i) => {
      const y = axis + (first + i) * laneHeight - scroller.scrollTop;
      if (lane.slot === 0) fill("line", 0, y, width, 1);
      pen.fillStyle = colour("text");
      if (lane.slot === 0) pen.fillText(lane.node.length > 15 ? `…${lane.node.slice(-14)}` : lane.node, 12, y + laneHeight / 2 + 1);
      pen.fillStyle = colour("faint");
      pen.fillText(lane.slot + 1, gutter - 20, y + laneHeight / 2 + 1);
      drawLane(lane, y + 3, laneHeight - 5, { xOf, fill, pen, colour });
    });
    fill("card", 0, 0, width, axis);
    pen.fillStyle = colour("faint");
    pen.fillText("node and slot", 12, axis / 2 + 1);
    for (const time of ticks.filter((time) => xOf(time) < width - 60)) pen.fillText(duration(time - whole.from), xOf(time), axis / 2 + 1);
    if (drag) fill("shade", drag.from, 0, drag.to - drag.from, height);
  }

  function drawLane(lane, y, height, { xOf, fill, pen, colour }) {
    const { from, to } = range(), marked = [];
    let drawn = 0;
    for (const attempt of lane.attempts) {
      if (attempt.to < from || attempt.from > to) continue;
      const left = xOf(attempt.from), right = xOf(attempt.to) - (xOf(attempt.to) - left > 4 ? 1 : 0), phases = attempt.phases ?? [];
      if (attempt.state !== "succeeded" || attempt.speculative || (chosen && label(job.status, attempt) === chosen)) marked.push([attempt, left, Math.max(right - left, 3)]);
      if (right - left >= 3) {
        for (const { kind, at } of [{ kind: "start", at: 0 }, ...phases]) fill(kind, xOf(attempt.from + at), y, Math.max(right - xOf(attempt.from + at), 0), height);
      } else if (right > drawn) {
        fill(job.stages[attempt.stage].from ? "reduce" : "map", Math.floor(left), y, (drawn = Math.ceil(right + 0.01)) - Math.floor(left), height);
      }
    }
    // These go on top, so that one failure among thousands of attempts still shows.
    for (const [attempt, left, width] of marked) {
      if (attempt.state === "failed") fill("failed", left, y, width, height);
      if (attempt.state === "killed" || attempt.state === "excused") fill("stopped", left, y, width, height);
      if (attempt.speculative) fill("speculative", left, y + height - 4, width, 4);
      if (label(job.status, attempt) === chosen) Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 2 }).strokeRect(left, y, width, height);
    }
  }

  function update(latest) {
    if (latest !== job) lanes = lanesOf(latest.attempts);
    job = latest;
    const submitted = Date.parse(job.status.submitted);
    const from = lanes.reduce((least, lane) => Math.min(least, lane.attempts[0].from), submitted);
    whole = { from, to: lanes.reduce((most, lane) => Math.max(most, lane.attempts.at(-1).to), from + 10) };
    laneHeight = lanes.length > 16 ? 16 : 28;
    content.style.height = `${axis + Math.max(lanes.length, 1) * laneHeight + 8}px`;
    canvas.ariaLabel = `${plural(job.attempts.length, "attempt")} in ${plural(lanes.length, "slot")}`;
    const attempt = chosen && job.attempts.findLast((a) => label(job.status, a) === chosen);
    show(detail, attempt ?? null, () => attempt && attemptCard(job, attempt));
    draw();
  }
  return update;
}

// Returns round times since the origin, about a hundred pixels apart.
function ticksOf({ from, to }, origin, width) {
  const least = ((to - from) * 110) / Math.max(width - gutter, 110), ticks = [];
  const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * 1000)];
  const step = steps.find((step) => step >= least) ?? Math.ceil(least / 3600e3) * 3600e3;
  for (let time = origin + Math.ceil((from - origin) / step) * step; time <= to; time += step) ticks.push(time);
  return ticks;
}
