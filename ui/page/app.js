// Picks the view that the address names, and keeps it up to date.
// A view returns a function that refreshes it, and which returns false once nothing can change.

import { actorsView, nodesView } from "./cluster.js";
import { h } from "./dom.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";

const refreshMs = 1000;
const trouble = document.getElementById("trouble");
let visit = new AbortController();

async function get(path, signal) {
  const response = await fetch(`api/${path}`, { signal }).catch(() => {
    throw new Error("troupe ui does not answer. If it has been started again, open the address that it printed.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function keepFresh(refresh, signal) {
  for (let more = true; more && !signal.aborted; ) {
    try {
      more = (await refresh()) !== false;
      trouble.hidden = true;
    } catch (error) {
      if (signal.aborted) return;
      Object.assign(trouble, { textContent: error.message, hidden: false });
    }
    await new Promise((resolve) => setTimeout(resolve, refreshMs));
    await new Promise(requestAnimationFrame); // waits while the tab is hidden
  }
}

let place;

function route() {
  const [, page = "", id] = location.hash.split("/");
  if (place === `${page}/${id}`) return; // a job's view changes its own tabs
  place = `${page}/${id}`;
  visit.abort();
  const { signal } = (visit = new AbortController());
  const view = { job: jobView, nodes: nodesView, actors: actorsView }[page] ?? jobsView;
  const root = h("div", {});
  document.querySelector("main").replaceChildren(root);
  document.title = "Troupe";
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${page === "job" ? "" : page}` ? "page" : null;
  }
  keepFresh(view(root, { get: (path) => get(path, signal), id, signal, embedded }), signal);
}

let embedded;
await keepFresh(async () => {
  ({ embedded } = await get("source"));
  document.getElementById("source").textContent = embedded ? "Embedded runs" : "Cluster";
  addEventListener("hashchange", route);
  route();
  return false;
}, new AbortController().signal);
