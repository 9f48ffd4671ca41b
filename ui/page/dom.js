// Builds elements. A string is only ever added as text, so nothing that a job says can become markup.

export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const shown = new WeakMap();

// Rebuilds an element only if its data has changed, which keeps a selection or a scroll in it.
export function show(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren();
  fill(element, {}, [build(data)]);
}

// A heading that starts with > is that of a column of numbers.
export function table(headings, rows) {
  const align = headings.map((heading) => (heading.startsWith(">") ? "number" : null));
  return h("div", { class: "card table" }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading, i) => h("th", { class: align[i] }, heading.replace(/^>/, ""))))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", { class: align[i] }, cell)))))));
}

export const badge = (state, text = state) => h("span", { class: `badge ${state}` }, text);

export const note = (...text) => h("p", { class: "note" }, text);

export const empty = (...text) => h("p", { class: "card empty" }, text);

export function meter(share, state) {
  const percent = Math.floor(100 * share);
  return h("div", { class: `meter ${state}`, role: "progressbar", "aria-valuenow": percent }, h("div", { style: { width: `${percent}%` } }));
}

// Returns the context of a canvas that has been cleared and sized for the screen, and a function that gives the theme's colours.
export function surface(canvas, height) {
  const width = canvas.clientWidth, scale = devicePixelRatio, style = getComputedStyle(canvas), colours = {};
  Object.assign(canvas, { width: width * scale, height: height * scale });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, colour: (name) => (colours[name] ??= style.getPropertyValue(`--${name}`)) };
}
