// The tabs of a job that are text.

import { badge, empty, h, note, show, table } from "./dom.js";
import { count, duration, label, size } from "./format.js";

const listedAttempts = 50, listedRows = 1000;

// An attempt that Troupe itself has ended is "excused" to the engine.
const stateOf = ({ state, speculative }) => [badge(state, state === "excused" ? "stopped" : state), speculative && badge("advice", "speculative")];

function phasesOf({ phases = [], from, to }) {
  return phases.map(({ kind, at }, i) => `${kind} ${duration((phases[i + 1]?.at ?? to - from) - at)}`).join(", ");
}

export function attemptCard(job, attempt) {
  const facts = {
    Node: attempt.node, Time: duration(attempt.to - attempt.from), Phases: phasesOf(attempt),
    Input: attempt.bytes > 0 && size(attempt.bytes), Records: attempt.records > 0 && count(attempt.records),
  };
  return h("div", { class: "card attempt" },
    h("div", { class: "title" }, h("strong", {}, `${job.stages[attempt.stage].name}, task ${attempt.task}`), h("code", {}, label(job.status, attempt)), stateOf(attempt)),
    h("dl", { class: "facts" }, Object.entries(facts).map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    attempt.error && h("pre", { class: "bad" }, attempt.error),
    attempt.state === "failed" && note("To debug it, run the program with ", h("code", {}, `--replay ${label(job.status, attempt)}`)));
}

export function attemptsTab(panel) {
  const failures = h("div", {}), slowest = h("div", {});
  panel.append(failures, slowest);
  return (job) => {
    const failed = job.attempts.filter((a) => a.error), of = (all) => (all.length > listedAttempts ? `: ${listedAttempts} of ${count(all.length)}` : "");
    show(failures, [failed.length, failed.slice(-listedAttempts).reverse()], ([, latest]) => latest.length > 0 && [h("h2", {}, `Failed${of(failed)}`), latest.map((a) => attemptCard(job, a))]);
    show(slowest, job.attempts.toSorted((a, b) => b.to - b.from - (a.to - a.from)).slice(0, listedAttempts), (listed) => [
      h("h2", {}, `Longest first${of(job.attempts)}`),
      table(["Attempt", "Stage", "Node", "State", ">Time", "Phases", ">Input", ">Records"], listed.map((a) => [
        h("code", {}, label(job.status, a)), job.stages[a.stage].name, a.node, stateOf(a), duration(a.to - a.from), phasesOf(a), a.bytes > 0 && size(a.bytes), a.state === "succeeded" && count(a.records),
      ])),
    ]);
  };
}

function listing(headings, rows) {
  return [table(headings, rows.slice(0, listedRows)), rows.length > listedRows && note(`These are the first ${count(listedRows)} of ${count(rows.length)}.`)];
}

export const countersTab = (panel) => ({ status }) => show(panel, status.counters ?? {}, (groups) => {
  const rows = Object.entries(groups).flatMap(([group, counters]) => Object.entries(counters).map(([name, value], i) => [i === 0 && h("strong", {}, group), name, count(value)]));
  return rows.length > 0 ? listing(["Group", "Counter", ">Value"], rows) : empty("Counters are summed when the job ends, over the attempts that won.");
});

export const settingsTab = (panel) => ({ properties }) => show(panel, properties ?? {}, (given) => [
  listing(["Property", "Value"], Object.entries(given).map((pair) => pair.map((text) => h("code", {}, text)))),
  note("Other settings have their defaults. What looks like a secret is hidden."),
]);

export function logsTab(panel, { get }) {
  return async ({ status }) => show(panel, await get(`jobs/${status.id}/logs`), ({ logs, cut }) => [
    logs.length === 0 && empty("No task has printed anything."),
    logs.map(({ process, text }) => h("div", { class: "card log" }, h("strong", {}, `Process ${process}`), h("pre", {}, text))),
    cut && note("There is more: ", h("code", {}, `troupe job logs ${status.id}`), " prints it all."),
  ]);
}
