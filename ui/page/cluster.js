import { badge, empty, h, meter, note, show, table } from "./dom.js";
import { plural, size } from "./format.js";

function clusterView(title, path, build) {
  return (root, { get, embedded }) => {
    const body = h("div", {});
    root.append(h("div", { class: "title" }, h("h1", {}, title)), body);
    return async () => {
      if (!embedded) return show(body, await get(path), build);
      body.append(empty("An embedded job has its node and its actors inside its own program. To see a cluster's, run ", h("code", {}, "troupe ui --cluster"), "."));
      return false;
    };
  };
}

export const nodesView = clusterView("Nodes", "nodes", (nodes) =>
  table(["Name", "Role", "Address", "Busy", ">Slots", ">Memory", "Platform"], (nodes ?? []).map((node) => [
    h("strong", {}, node.name),
    [node.leader ? badge("running", "leader") : badge("", "worker"), node.draining && badge("advice", "draining"), node.benched && badge("failed", `benched: ${node.benched}`)],
    h("code", {}, node.address), meter(node.running / Math.max(node.slots, node.running, 1), "running"), `${node.running} / ${node.slots}`, size(node.memory_bytes), node.platform,
  ])));

export const actorsView = clusterView("Actors", "actors", ({ actors, missing }) => [
  missing && h("div", { class: "callout failed" }, h("strong", {}, "Some nodes do not answer"), h("pre", {}, missing)),
  h("div", { class: "trees" }, [...Map.groupBy(actors ?? [], ({ path }) => path.split("/")[0])].map(([node, own]) =>
    h("div", { class: "card tree" }, h("strong", {}, node), branch(own, node)))),
  note("Each actor is supervised by the one above it. A task's restarts are its earlier attempts."),
]);

// Actors come in order of path, so each is followed by those below it.
function branch(actors, above) {
  const items = [];
  for (let at = 0, end; at < actors.length; at = end) {
    const { path, kind, process, restarts } = actors[at];
    for (end = at + 1; actors[end]?.path.startsWith(`${path}/`); ) end++;
    items.push(h("li", {},
      h("div", { title: `${path}, in process ${process}` }, h("span", { class: "kind" }, kind), h("code", {}, path.slice(above.length + 1)),
        process === 0 && badge("failed", "silent"), restarts > 0 && badge("advice", plural(restarts, "restart"))),
      branch(actors.slice(at + 1, end), path)));
  }
  return items.length > 0 && h("ul", {}, items);
}
