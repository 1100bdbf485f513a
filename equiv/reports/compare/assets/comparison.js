// The kernel grid. Names come from binaries, so they reach the page only as text nodes and properties.
"use strict";

const PAGE_ROWS = 200;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const kernels = data.rows.map(([name, symbol, pattern, figures, files, isSlowed]) => ({
  name, symbol, figures, files, isSlowed,
  cells: data.patterns[pattern],
  words: `${name} ${symbol}`.toLowerCase(),
}));
const body = byId("grid").tBodies[0];
let chosenStates = 0;
let matches = [];
let drawn = 0;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const getStates = (cell) => data.states.filter((state) => cell & state.bit);
const makeMark = (state) => make("span", { className: `mark ${state.name}` }, state.mark);
const nameColumn = (column) => `${column.target} ${column.kind}`;

function describeCell(kernel, position) {
  const labels = getStates(kernel.cells[position]).map((state) => state.label);
  const figures = kernel.figures.filter(([at]) => at === position).map(([, text]) => data.texts[text]);
  return [labels.join("; in another image, "), ...figures].join(": ");
}

function makeDetail(kernel) {
  const columnsByText = new Map();
  data.columns.forEach((column, position) => {
    const text = describeCell(kernel, position);
    if (text) columnsByText.set(text, [...(columnsByText.get(text) ?? []), nameColumn(column)]);
  });
  const facts = [
    ["name", make("code", {}, kernel.name)],
    ["symbol", make("code", {}, kernel.symbol || kernel.name)],
    ...kernel.files.map((file) => ["changed in", make("code", {}, data.texts[file])]),
    ...[...columnsByText].map(([text, columns]) => ["on", `${columns.join(", ")}: ${text}`]),
  ];
  const list = make("dl", {});
  for (const [label, value] of facts) list.append(make("dt", {}, label), make("dd", {}, value));
  return make("tr", { className: "detail" }, make("td", { colSpan: data.columns.length + 1 }, list));
}

function makeRow(kernel) {
  const name = make("span", { title: kernel.name }, kernel.name);
  const button = make("button", { type: "button", ariaExpanded: "false" }, name);
  const cells = kernel.cells.map((cell, position) =>
    cell ? make("td", { title: describeCell(kernel, position) }, makeMark(getStates(cell)[0])) : make("td", {}),
  );
  const title = make("th", { scope: "row" }, button);
  if (kernel.isSlowed) title.append(make("small", {}, "stack frame or spills grew"));
  const row = make("tr", { className: "kernel" }, title, ...cells);
  row.addEventListener("click", () => {
    const wasOpen = button.ariaExpanded === "true";
    button.ariaExpanded = String(!wasOpen);
    if (wasOpen) row.nextSibling.remove();
    else row.after(makeDetail(kernel));
  });
  return row;
}

function drawMore() {
  const page = matches.slice(drawn, drawn + PAGE_ROWS);
  body.append(...page.map(makeRow));
  drawn += page.length;
  const total = matches.length < kernels.length ? `${matches.length} of ${kernels.length}` : kernels.length;
  const shown = drawn < matches.length ? `, the first ${drawn} shown` : "";
  byId("count").textContent = `${total} kernel${kernels.length === 1 ? "" : "s"}${shown}`;
  byId("more").hidden = drawn === matches.length;
}

const combine = (cells) => cells.reduce((all, cell) => all | cell, 0);

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const position = byId("column").value;
  const getCell = (kernel) => (position ? kernel.cells[position] : combine(kernel.cells));
  const found = kernels.filter((kernel) => getCell(kernel) && words.every((word) => kernel.words.includes(word)));
  const cells = found.map(getCell);
  for (const { bit, tally } of toggles) tally.textContent = cells.filter((cell) => cell & bit).length;
  matches = chosenStates ? found.filter((_, index) => cells[index] & chosenStates) : found;
  body.replaceChildren();
  byId("frame").scrollTop = drawn = 0;
  drawMore();
}

const toggles = getStates(combine(data.patterns.map(combine))).map((state) => {
  const tally = make("b", {});
  const button = make("button", { type: "button", ariaPressed: "false" }, makeMark(state), `${state.label} `, tally);
  button.addEventListener("click", () => {
    chosenStates ^= state.bit;
    button.ariaPressed = String(Boolean(chosenStates & state.bit));
    filter();
  });
  byId("states").append(button);
  return { bit: state.bit, tally };
});

const titles = data.columns.map(({ target, kind }) => make("th", { scope: "col" }, target, make("small", {}, kind)));
byId("grid").tHead.append(make("tr", {}, make("th", { scope: "col" }, "kernel"), ...titles));
byId("column").append(...data.columns.map((column, position) => new Option(nameColumn(column), position)));
byId("frame").style.setProperty("--columns", data.columns.length);
byId("search").addEventListener("input", filter);
byId("column").addEventListener("change", filter);
byId("more").addEventListener("click", drawMore);
byId("no-script").textContent = kernels.length ? "" : "No kernel is known by name.";
byId("viewer").hidden = !kernels.length;
filter();
