import { badge, empty, h, meter, show, table } from "./dom.js";
import { count, elapsed, moment, share, shortID } from "./format.js";

export function jobsView(root, { get }) {
  const list = h("div", {});
  const filter = h("input", { type: "search", placeholder: "Filter by name, user, state or id", "aria-label": "Filter", input: () => draw() });
  let jobs = [];
  root.append(h("div", { class: "title" }, h("h1", {}, "Jobs"), filter), list);

  function draw() {
    const wanted = (job) => [job.name, job.user, job.state, job.id].join(" ").toLowerCase().includes(filter.value.toLowerCase());
    show(list, jobs.filter(wanted).map((job) => ({ ...job, time: elapsed(job) })).reverse(), (shown) => {
      if (shown.length === 0) return empty(jobs.length ? "No job matches." : "No job has run yet. It will appear here as soon as it does.");
      return table(["Job", "Name", "User", "State", "Progress", ">Tasks", ">Time", "Submitted", "Notes"], shown.map(row));
    });
  }

  return async () => {
    jobs = await get("jobs");
    draw();
  };
}

function row(job) {
  const stages = job.stages ?? [], sum = (of) => stages.reduce((total, stage) => total + of(stage), 0);
  const link = (text, kind) => h("a", { href: `#/job/${job.id}`, class: kind }, text);
  const failed = sum((stage) => stage.failed_attempts);
  return [
    link(shortID(job), "code"), link(job.name, "name"), job.user, badge(job.state), meter(sum(share) / Math.max(stages.length, 1), job.state),
    `${count(sum((stage) => stage.done))} / ${count(sum((stage) => stage.tasks))}`, job.time, moment(job.submitted),
    [failed > 0 && badge("failed", `${count(failed)} failed`), (job.advice ?? []).map((advice) => badge("advice", advice.kind))],
  ];
}
