import { attemptsTab, countersTab, logsTab, settingsTab } from "./details.js";
import { badge, h, show } from "./dom.js";
import { elapsed, moment } from "./format.js";
import { graph } from "./graph.js";
import { partitionsTab } from "./partitions.js";
import { timelineTab } from "./timeline.js";

// A tab returns a function that draws a job in it.
const tabs = { timeline: timelineTab, attempts: attemptsTab, partitions: partitionsTab, counters: countersTab, settings: settingsTab, logs: logsTab };

export function jobView(root, { get, id, signal }) {
  const [heading, findings, stages, bar, body] = ["div", "div", "section", "nav", "section"].map((tag) => h(tag, {}));
  let job, ended = [], draw;
  bar.className = "tabs";
  root.append(heading, findings, stages, bar, body);

  function openTab() {
    const [, page, other, asked] = location.hash.split("/"), open = Object.hasOwn(tabs, asked) ? asked : "timeline";
    if (page !== "job" || other !== id) return;
    show(bar, open, () => Object.keys(tabs).map((name) => h("a", { href: `#/job/${id}/${name}`, "aria-current": name === open ? "page" : null }, name)));
    const panel = h("div", { id: open });
    body.replaceChildren(panel);
    draw = tabs[open](panel, { get });
    if (job) draw(job);
  }
  addEventListener("hashchange", openTab, { signal });
  addEventListener("resize", () => job && draw(job), { signal });
  openTab();

  return async () => {
    const news = await get(`jobs/${encodeURIComponent(id)}?known=${ended.length}&until=${ended.at(-1)?.to}`), { status } = news;
    ended = ended.slice(0, news.first).concat(news.ended);
    job = { ...news, attempts: ended.concat(news.live) };
    document.title = `${status.name} · Troupe`;
    show(heading, [status.state, elapsed(status), status.benched], () => title(status));
    show(findings, [status.error, status.advice], () => explain(status));
    show(stages, [status.state, status.stages], () => graph(job));
    await draw(job);
    return status.state === "running";
  };
}

function title(status) {
  const facts = { Job: status.id, User: status.user, Submitted: moment(status.submitted), Time: elapsed(status), Benched: status.benched?.join(", ") };
  return [
    h("div", { class: "title" }, h("h1", {}, status.name), badge(status.state)),
    h("dl", { class: "facts" }, Object.entries(facts).map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
  ];
}

function explain({ error, advice = [] }) {
  const lines = error && [error.message, error.place && `at ${error.place}`, error.task && `in ${error.task}`, error.stack];
  return [
    error && h("div", { class: "callout failed" }, h("strong", {}, "Why it failed"), h("pre", {}, lines.filter(Boolean).join("\n")),
      error.attempt && h("p", {}, "To debug it, run the program with ", h("code", {}, `--replay ${error.attempt}`))),
    advice.map(({ kind, text }) => h("div", { class: "callout advice" }, h("strong", {}, kind), h("p", {}, text))),
  ];
}
