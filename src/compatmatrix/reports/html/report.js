"use strict";
// This script draws the grids and the panel of one cell, from the data that data.py wrote.
// Text reaches the page only as text nodes and attribute values, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const { cells, signs, strings } = data;
const bugs = new Map(data.bugs);
const panel = document.getElementById("panel");
const search = document.getElementById("search");

const RED_OUTCOMES = ["failed", "crashed", "timeout"];
const PHASES = ["resolve", "install", "setup", "test"];
const NO_LABEL = "(not set)";
const TESTS_AT_A_TIME = 200;
const LABELS_IN_CAPTION = 12;
const TILES_AT_A_TIME = 10000;
// For each word that an artifact can have in a pair: its sign, and the classes of its tile.
const ENTRIES = new Map([
  ["passed", [signs.passed, "passed"]],
  ["flaky", [signs.flaky, "flaky"]],
  ["stale", [signs.stale, "stale"]],
  ["known-bug", [signs["known-bug"], "known-bug"]],
  ["failed", [signs.failed, "failed"]],
  ["crashed", [signs.failed, "crashed"]],
  ["timeout", [signs.failed, "timeout"]],
  ["conflict", [signs.conflict, "conflict"]],
  ["error", [signs.error, "error"]],
  ["not-run", [signs.error, "error"]],
  ["cancelled", [signs.cancelled, "cancelled"]],
  ["skipped", ["»", "skipped"]],
  ["untested", ["·", "untested"]],
  ["missing", ["∅", "missing error"]],
  ["missing (bug)", [`∅${signs["known-bug"]}`, "missing known-bug"]],
  ["missing (skip)", ["∅»", "missing skipped"]],
]);

// Elements

/**
 * Returns a new element. An attribute such as `onclick` becomes a listener.
 * Children may be in nested arrays, and empty ones (null, "") are left out.
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      made.addEventListener(name.slice(2), value);
    } else {
      made.setAttribute(name, value);
    }
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

function muted(text) {
  return element("span", { class: "muted" }, text);
}

function button(text, onclick) {
  return element("button", { type: "button", onclick }, text);
}

// Reading the data

function unique(values) {
  return [...new Set(values)];
}

/** Returns the texts that these numbers stand for. */
function texts(numbers) {
  return numbers.map((number) => strings[number]);
}

function labelOf(cell, axis) {
  const pair = cell.axes.find(([name]) => name === axis);
  return pair ? pair[1] : NO_LABEL;
}

function labelsOf(someCells, axis) {
  return unique(someCells.map((cell) => labelOf(cell, axis)));
}

/** Returns how many combinations of the labels of two axes occur in these cells. */
function countPairs(someCells, axis, otherAxis) {
  const pairs = someCells.map((cell) => [labelOf(cell, axis), labelOf(cell, otherAxis)]);
  return unique(pairs.map((pair) => JSON.stringify(pair))).length;
}

/** Returns whether a cell's label on `leader` settles its label on `axis`. */
function follows(someCells, axis, leader) {
  return countPairs(someCells, leader, axis) === labelsOf(someCells, leader).length;
}

function axisTexts(cell) {
  return cell.axes.map(([name, label]) => `${name} ${label}`);
}

function testsOf(cell) {
  return cell.tests.map(([milliseconds, ...numbers]) => {
    const [id, outcome, stages, stage, bug, note, measured, failure, output] = texts(numbers);
    const seconds = milliseconds / 1000;
    return { seconds, id, outcome, stages, stage, bug, note, measured, failure, output };
  });
}

function duration(seconds) {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

// Filters

/** Returns text in the form that searches compare, where "NumPy==2" is "numpy 2". */
function searchable(text) {
  return text.toLowerCase().replaceAll("==", " ");
}

/** Returns all that a search looks at in a cell. It is worked out once. */
function searchText(cell) {
  if (cell.searchText === undefined) {
    const notPassed = testsOf(cell).filter((test) => test.outcome !== "passed");
    const lines = [
      cell.id,
      cell.message,
      ...cell.bugs,
      ...axisTexts(cell),
      ...texts(cell.packages),
      ...notPassed.flatMap((test) => [test.id, test.note]),
    ];
    cell.searchText = searchable(unique(lines).join("\n"));
  }
  return cell.searchText;
}

/** Returns the values of the pressed chips of one kind, "status" or "flag". */
function pressedChips(kind) {
  const chips = document.querySelectorAll(`[data-${kind}][aria-pressed=true]`);
  return [...chips].map((chip) => chip.dataset[kind]);
}

/** Returns the cells that the chips and the search box let through. */
function filtered(someCells) {
  const statuses = pressedChips("status");
  const flags = pressedChips("flag");
  const wanted = searchable(search.value.trim());
  return someCells
    .filter((cell) => statuses.length === 0 || statuses.includes(cell.status))
    .filter((cell) => flags.every((flag) => cell.flags[flag]))
    .filter((cell) => wanted === "" || searchText(cell).includes(wanted));
}

// Grids. One axis goes down and one across; in a matrix with too few, either is "".
// A slot is where a row and a column meet. It holds a tile for each of its cells.

function tile(cell, detail, isCompact) {
  const mark = (word, title) =>
    element("i", { class: "mark", title }, isCompact ? signs[word] : word);

  const parts = [element("i", {}, signs[cell.status])];
  if (!isCompact) {
    parts.push(element("b", {}, cell.status));
  }
  if (cell.status === "passed" && cell.bugs.length > 0) {
    parts.push(mark("known-bug", cell.bugs.join(", ")));
  }
  for (const [flag, text] of Object.entries(cell.flags)) {
    parts.push(mark(flag, text));
  }
  if (detail && !isCompact) {
    parts.push(element("span", { class: "rest" }, detail));
  }

  const description = [cell.id, cell.status, ...Object.values(cell.flags)].join("\n");
  const attributes = {
    class: cell.flags.allowed ? `tile ${cell.status} tolerated` : `tile ${cell.status}`,
    href: `#${encodeURIComponent(cell.id)}`,
    title: `${description}\n${cell.message.slice(0, 200)}`,
    "aria-label": description,
  };
  return element("a", attributes, parts);
}

function slotKey(row, column) {
  return JSON.stringify([row, column]);
}

function groupBySlot(shown, down, across) {
  const slots = new Map();
  for (const cell of shown) {
    const row = down ? labelOf(cell, down) : "";
    const column = across ? labelOf(cell, across) : "";
    const key = slotKey(row, column);
    if (!slots.has(key)) {
      slots.set(key, []);
    }
    slots.get(key).push(cell);
  }
  return slots;
}

/** Returns all that is decided about a grid before it is drawn. */
function gridLayout(shown, down, across, otherAxes) {
  const rows = down ? labelsOf(shown, down) : [""];
  const columns = across ? labelsOf(shown, across) : [""];
  const slots = groupBySlot(shown, down, across);
  const fullest = Math.max(...[...slots.values()].map((slot) => slot.length));
  const isCompact = shown.length > 60 && (fullest > 3 || columns.length > 8);
  const differing = otherAxes.filter((axis) => labelsOf(shown, axis).length > 1);
  // An axis that moves with the row, as in hand-written cells, is said once in the row's title.
  const rowAxes = differing.filter((axis) => down && follows(shown, axis, down));
  const tileAxes = differing.filter((axis) => !rowAxes.includes(axis));
  return { shown, down, across, rows, columns, slots, isCompact, rowAxes, tileAxes };
}

function slot(layout, row, column) {
  const members = layout.slots.get(slotKey(row, column));
  if (!members) {
    const isOfPairs = Boolean(layout.shown[0].producer);
    return element("td", { class: "empty", title: "no such cell" }, isOfPairs ? "" : "–");
  }
  const describe = (cell) =>
    layout.tileAxes.map((axis) => `${axis} ${labelOf(cell, axis)}`).join(", ");
  const axesTellApart = unique(members.map(describe)).length === members.length;

  function detail(cell) {
    if (!axesTellApart) return cell.id;
    if (layout.tileAxes.length > 0) return describe(cell);
    const hasRoomForMessage = layout.columns.length < 4;
    return hasRoomForMessage ? cell.message : "";
  }

  const tiles = members.map((cell) => tile(cell, detail(cell), layout.isCompact));
  return element("td", {}, element("div", { class: "slot" }, tiles));
}

function axisTitle(axis, label, scope) {
  return element("th", { scope, title: `${axis} ${label}` }, muted(`${axis} `), label);
}

function rowTitle({ shown, down, rowAxes }, row) {
  const title = axisTitle(down, row, "row");
  if (rowAxes.length > 0) {
    const example = shown.find((cell) => labelOf(cell, down) === row);
    const labels = rowAxes.map((axis) => element("span", {}, `${axis} ${labelOf(example, axis)}`));
    title.append(element("small", {}, labels));
  }
  return title;
}

function gridCaption({ shown, tileAxes }) {
  const differences = tileAxes.map((axis) => {
    const labels = labelsOf(shown, axis);
    const listed = labels.slice(0, LABELS_IN_CAPTION);
    if (labels.length > listed.length) {
      listed.push("…");
    }
    return `${axis} (${listed.join(", ")})`;
  });
  const text = `Each square is a cell. They differ in ${differences.join(" and ")}.`;
  return element("caption", {}, text);
}

function gridHead({ down, across, columns }) {
  const corner = down ? element("td") : null;
  const titles = columns.map((column) => axisTitle(across, column, "col"));
  return element("thead", {}, element("tr", {}, corner, titles));
}

function gridRow(layout, row) {
  const title = layout.down ? rowTitle(layout, row) : null;
  const slots = layout.columns.map((column) => slot(layout, row, column));
  return element("tr", {}, title, slots);
}

function grid(layout) {
  const table = element("table", { class: layout.isCompact ? "grid compact" : "grid" });
  if (layout.isCompact && layout.tileAxes.length > 0) {
    table.append(gridCaption(layout));
  }
  if (layout.across) {
    table.append(gridHead(layout));
  }
  const rows = layout.rows.map((row) => gridRow(layout, row));
  table.append(element("tbody", {}, rows));
  return table;
}

/** Returns [down, across]: the two axes that tell the most cells apart, with the fewest holes. */
function initialAxes(members, axes) {
  if (axes.length < 2) {
    return [axes[0] ?? "", ""];
  }
  const length = (axis) => labelsOf(members, axis).length;
  const choices = [];
  for (const [index, down] of axes.entries()) {
    for (const across of axes.slice(index + 1)) {
      const filled = countPairs(members, down, across);
      choices.push({ down, across, filled, size: length(down) * length(across) });
    }
  }
  choices.sort((one, other) => other.filled - one.filled || one.size - other.size);
  const { down, across } = choices[0];

  // A long axis goes down. So does one that others follow, since a row's title has room for them.
  const followers = (leader) => axes.filter((axis) => follows(members, axis, leader)).length;
  const isTooWide = length(across) > Math.max(6, length(down));
  if (isTooWide || followers(across) > followers(down)) {
    return [across, down];
  }
  return [down, across];
}

/** Returns a menu, and the label that holds it. */
function menu(name, choices, onchange) {
  const options = choices.map((choice) => element("option", { value: choice }, choice));
  const select = element("select", { "aria-label": name, onchange }, options);
  return { name, select, label: element("label", {}, `${name} `, select) };
}

/** Adds one matrix to the page, and returns the function that draws it again. */
function addMatrix(matrix) {
  const members = cells.filter((cell) => cell.matrix === matrix);
  const axes = unique(members.flatMap((cell) => cell.axes).map(([name]) => name));
  const varying = axes.filter((axis) => labelsOf(members, axis).length > 1);
  const fixed = axes.filter((axis) => !varying.includes(axis));
  let [down, across] = initialAxes(members, varying);

  const rowMenu = menu("Rows", varying, () => turn(rowMenu.select.value, across));
  const columnMenu = menu("Columns", varying, () => turn(down, columnMenu.select.value));
  const axisMenus = varying.map((axis) => menu(axis, ["all", ...labelsOf(members, axis)], draw));
  const subtitle = muted("");
  const scroller = element("div", { class: "scroller" });

  function turn(newDown, newAcross) {
    if (newDown === newAcross) {
      // Choosing the axis that is already on the other side swaps the two.
      [down, across] = [across, down];
    } else {
      down = newDown;
      across = newAcross;
    }
    draw();
  }

  function draw() {
    rowMenu.select.value = down;
    columnMenu.select.value = across;
    const otherAxes = varying.filter((axis) => axis !== down && axis !== across);
    let shown = filtered(members);
    for (const { name, select, label } of axisMenus) {
      label.hidden = !otherAxes.includes(name) || follows(members, name, down);
      const showsAll = label.hidden || select.selectedIndex === 0;
      if (!showsAll) {
        shown = shown.filter((cell) => labelOf(cell, name) === select.value);
      }
    }

    const facts = fixed.map((axis) => `${axis} ${labelOf(members[0], axis)}`);
    if (shown.length < members.length) {
      facts.push(`${shown.length} of ${members.length} cells`);
    }
    subtitle.textContent = facts.join(" · ");

    if (shown.length > 0) {
      scroller.replaceChildren(grid(gridLayout(shown, down, across, otherAxes)));
    } else {
      scroller.replaceChildren(element("p", {}, muted("No cell matches.")));
    }
  }

  const menus = across ? [rowMenu, columnMenu, ...axisMenus] : [];
  const labels = menus.map(({ label }) => label);
  const heading = element("h2", {}, `${matrix} `, subtitle);
  const controls = element("div", { class: "controls" }, heading, labels);
  const card = element("section", { class: "card" }, controls, scroller);
  document.getElementById("grids").append(card);
  return draw;
}

// The grids of artifacts. Producers go across and consumers down. A place is one pair, or null.

/** Returns what became of an artifact in a pair, with each measurement as [name, value]. */
function entryOf(place) {
  const [word, ...rest] = texts(place.slice(1));
  const measured = [];
  for (let index = 0; index < rest.length; index += 2) {
    measured.push(rest.slice(index, index + 2));
  }
  return { word, measured };
}

function entryTile(place, measurement) {
  const cell = cells[place[0]];
  const { word, measured } = entryOf(place);
  const [sign, classes] = ENTRIES.get(word);
  const values = measured.filter(([name]) => name === measurement).map(([, value]) => value);
  const isTolerated = cell.flags.allowed && RED_OUTCOMES.includes(word);
  const lines = [cell.id, word, ...Object.values(cell.flags)];
  const description = [...lines, ...measured.map((pair) => pair.join(" "))].join("\n");
  const attributes = {
    class: isTolerated ? `tile ${classes} tolerated` : `tile ${classes}`,
    href: `#${encodeURIComponent(cell.id)}`,
    title: description,
    "aria-label": description,
  };
  return element("a", attributes, [sign, ...values].join(" "));
}

/** Returns a row for each axis of the producers, then the titles of the consumers' axes. */
function artifactHead({ producers, consumers }) {
  const rows = producers.titles.map((title, position) => {
    const name = element("th", { colspan: consumers.titles.length }, muted(title));
    const labels = producers.labels.map((one) => element("th", { scope: "col" }, one[position]));
    return element("tr", {}, name, labels);
  });
  const titles = consumers.titles.map((title) => element("th", {}, muted(title)));
  return element("thead", {}, rows, element("tr", {}, titles));
}

function artifactFigure(artifact, rows, measurement) {
  const body = rows.map(({ labels, places }) => {
    const titles = labels.map((label) => element("th", { scope: "row" }, label));
    const tiles = places.map((place) => place && entryTile(place, measurement));
    const slots = tiles.map((one) => element("td", {}, one));
    return element("tr", {}, titles, slots);
  });
  const caption = element("figcaption", {}, artifact.name);
  const table = element("table", {}, artifactHead(artifact), element("tbody", {}, body));
  return element("figure", { class: "artifact" }, caption, table);
}

/** Returns the rows that have a pair which the filters let through, with only those pairs. */
function filteredRows({ rows, consumers }) {
  const places = rows.flat().filter(Boolean);
  const shown = new Set(filtered(places.map((place) => cells[place[0]])));
  const ifShown = (place) => (place && shown.has(cells[place[0]]) ? place : null);
  return rows
    .map((row, index) => ({ labels: consumers.labels[index], places: row.map(ifShown) }))
    .filter((row) => row.places.some(Boolean));
}

function legend(words) {
  const used = [...ENTRIES].filter(([word]) => words.has(word));
  const keys = used.map(([word, [sign, classes]]) =>
    element("span", { class: `tile ${classes}` }, `${sign} ${word}`),
  );
  return element("p", { class: "legend" }, keys);
}

/** Adds a grid for each artifact of a matrix, and returns the function that draws them again. */
function addArtifacts(pairGrid) {
  const { matrix, artifacts } = pairGrid;
  const entries = artifacts.flatMap(({ rows }) => rows.flat().filter(Boolean)).map(entryOf);
  const names = unique(entries.flatMap(({ measured }) => measured.map(([name]) => name)));
  const artifactMenu = menu("Artifact", ["all", ...artifacts.map(({ name }) => name)], draw);
  const measurementMenu = menu("Measurement", ["none", ...names], draw);
  artifactMenu.select.selectedIndex = entries.length > TILES_AT_A_TIME ? 1 : 0;
  measurementMenu.label.hidden = names.length === 0;
  const figures = element("div", { class: "artifacts" });

  function draw() {
    // The first choice of each menu is no name, so a menu is read by position.
    const chosen = artifactMenu.select.selectedIndex - 1;
    const measurement = names[measurementMenu.select.selectedIndex - 1];
    const indexes = chosen < 0 ? [...artifacts.keys()] : [chosen];
    const drawn = indexes.flatMap((index) => {
      const rows = filteredRows(artifacts[index]);
      return rows.length > 0 ? [artifactFigure(artifacts[index], rows, measurement)] : [];
    });
    if (drawn.length > 0) {
      figures.replaceChildren(...drawn);
    } else {
      figures.replaceChildren(muted("No cell matches."));
    }
  }

  const heading = element("h2", {}, `${matrix} `, muted("by artifact"));
  const labels = [artifactMenu.label, measurementMenu.label];
  const controls = element("div", { class: "controls" }, heading, labels);
  const words = new Set(entries.map(({ word }) => word));
  const card = element("section", { class: "card" }, controls, legend(words), figures);
  document.getElementById("grids").append(card);
  return draw;
}

// The panel of one cell. A section with nothing to say is null.

function bugLink(id) {
  const url = bugs.get(id)?.url;
  return url ? element("a", { href: url, rel: "noreferrer" }, id) : id;
}

function testNotes(test) {
  const notes = [];
  if (test.bug) {
    notes.push(["known bug ", bugLink(test.bug)]);
  }
  if (test.stage && test.note) {
    notes.push(`at ${test.stage}: ${test.note}`);
  } else if (test.stage) {
    notes.push(`at ${test.stage}`);
  } else if (test.note) {
    notes.push(test.note);
  }
  if (test.measured) {
    notes.push(`measured: ${test.measured}`);
  }
  if (test.stages) {
    notes.push(`stages: ${test.stages}`);
  }
  return notes.map((note) => element("span", { class: "note" }, note));
}

function testRow(test, index) {
  const line = [
    element("span", { class: `tag ${test.outcome}` }, test.outcome),
    element("code", {}, test.id),
    muted(duration(test.seconds)),
    testNotes(test),
  ];
  if (!test.failure && !test.output) {
    return element("div", { class: "test" }, element("div", {}, line));
  }
  const details = element("details", { class: "test" }, element("summary", {}, line));
  details.open = index === 0 && RED_OUTCOMES.includes(test.outcome);
  if (test.failure) {
    details.append(element("pre", {}, test.failure));
  }
  if (test.output) {
    details.append(muted("Output"), element("pre", {}, test.output));
  }
  return details;
}

function testsSection(cell) {
  const total = Object.values(cell.counts).reduce((sum, count) => sum + count, 0);
  if (total === 0) return null;
  const tests = testsOf(cell);
  const list = element("div");
  const hint = "Filter by test or outcome";
  const filter = element("input", {
    class: "test-filter",
    type: "search",
    placeholder: hint,
    "aria-label": hint,
    oninput: () => draw(TESTS_AT_A_TIME),
  });

  function draw(limit) {
    const wanted = filter.value.trim().toLowerCase();
    const matches = (test) => `${test.outcome} ${test.id}`.toLowerCase().includes(wanted);
    const found = tests.filter(matches);
    const rows = found.slice(0, limit).map(testRow);
    if (found.length > limit) {
      rows.push(button(`Show more of ${found.length}`, () => draw(limit * 5)));
    }
    list.replaceChildren(element("div", {}, rows));
  }

  draw(TESTS_AT_A_TIME);
  const counts = Object.entries(cell.counts).map(([outcome, count]) => `${count} ${outcome}`);
  const parts = [element("h3", {}, "Tests ", muted(counts.join(", ")))];
  if (tests.length > 10) {
    parts.push(filter);
  }
  parts.push(list);
  const leftOut = total - tests.length;
  if (leftOut > 0) {
    parts.push(element("p", {}, muted(`${leftOut} more left out to keep this page small.`)));
  }
  return parts;
}

/** Returns a row of tags that shows how far a cell got. */
function phases(cell) {
  // Where a cancelled cell stopped is not always known.
  if (cell.status === "cancelled" || !cell.stage) return null;
  const reached = PHASES.indexOf(cell.stage);
  const tags = PHASES.map((phase, index) => {
    // Most cells have no setup, so it is shown only where the cell stopped there.
    if (phase === "setup" && index !== reached) return null;
    if (index > reached) return element("span", { class: "tag" }, `${phase} not reached`);
    const status = index === reached ? cell.status : "passed";
    return element("span", { class: `tag ${status}` }, `${signs[status]} ${phase}`);
  });
  return element("div", { class: "steps" }, tags);
}

function cost(cell) {
  const parts = [];
  if (cell.seconds) {
    parts.push(duration(cell.seconds));
  }
  if (cell.memory) {
    parts.push(`${Math.round(cell.memory / 2 ** 20)} MiB at peak`);
  }
  return parts.join(", ");
}

function headSection(cell) {
  const status = `${signs[cell.status]} ${cell.status}`;
  const verdict = element("span", { class: `verdict ${cell.status}` }, status);
  const close = button("Close", () => panel.close());
  const parts = [element("div", { class: "top" }, verdict, close), element("h2", {}, cell.id)];
  // A message such as "3 passed, 1 failed" would repeat the heading of the tests.
  const isOnlyCounts = cell.message.split(", ").every((part) => /^\d+ [a-z-]+$/.test(part));
  if (cell.message && !isOnlyCounts) {
    parts.push(element("pre", { class: "wrapped" }, cell.message));
  }
  for (const note of [...Object.values(cell.flags), ...texts(cell.notes)]) {
    parts.push(element("p", { class: "caveat" }, note));
  }
  return parts;
}

/** Returns a link to a pair's producer, or only its id if this page does not have it. */
function producerLink({ producer }) {
  if (!cells.some(({ id }) => id === producer)) return producer;
  return element("a", { href: `#${encodeURIComponent(producer)}` }, producer);
}

function factsSection(cell) {
  const list = element("dl");

  function add(name, value) {
    if (value) {
      list.append(element("dt", {}, name), element("dd", {}, value));
    }
  }

  add("Axes", axisTexts(cell).join(", "));
  add("Producer", producerLink(cell));
  add("Artifacts", texts(cell.artifacts).join(", "));
  add("Phases", phases(cell));
  if (cell.python) {
    add("Python", `${cell.python} on ${cell.platform}, hash seed ${cell.seed}`);
  }
  add("Took", cost(cell));
  for (const id of cell.bugs) {
    add("Known bug", [bugLink(id), ` ${bugs.get(id)?.title ?? ""}`]);
  }
  return list;
}

function reproSection(cell) {
  if (cell.packages.length === 0) return null;
  const code = element("code", {}, cell.repro);
  const copyButton = element("button", { type: "button", class: "copy" }, "Copy");
  return [element("h3", {}, "Reproduce"), element("div", { class: "command" }, code, copyButton)];
}

function packageList(numbers) {
  const items = texts(numbers).map((text) => element("li", {}, text));
  return element("ul", { class: "pins" }, items);
}

function changesSection({ since }) {
  if (!since) return null;
  return [
    element("h3", {}, "Changes since it last passed ", muted(`run ${since.run}`)),
    since.changes.length > 0 ? packageList(since.changes) : muted("No package changed."),
  ];
}

function packagesSection({ packages }) {
  if (packages.length === 0) return null;
  return [element("h3", {}, "Packages ", muted(`${packages.length}`)), packageList(packages)];
}

function logSection({ log }) {
  if (!log) return null;
  return [element("h3", {}, "Log"), element("pre", {}, log)];
}

function showCell(cell) {
  const sections = [
    headSection(cell),
    factsSection(cell),
    reproSection(cell),
    changesSection(cell),
    testsSection(cell),
    packagesSection(cell),
    logSection(cell),
  ];
  panel.replaceChildren(element("div", {}, sections));
  if (!panel.open) {
    panel.showModal();
  }
  panel.scrollTop = 0;
}

// Events

/** Opens the cell that the address names, so that a link to the page can point at one. */
function followAddress() {
  const wanted = location.hash.slice(1);
  const cell = cells.find(({ id }) => wanted === id || wanted === encodeURIComponent(id));
  if (cell) {
    showCell(cell);
  } else {
    panel.close();
  }
}

function clearAddress() {
  // The event comes late, and by then another cell may be open.
  if (!panel.open) {
    history.replaceState(null, "", location.href.split("#")[0]);
  }
}

async function copyCommand(copyButton) {
  const code = copyButton.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    copyButton.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are served without TLS.
    getSelection().selectAllChildren(code);
    copyButton.textContent = "Selected";
  }
  setTimeout(() => {
    copyButton.textContent = "Copy";
  }, 1500);
}

function toggleChip(chip) {
  const wasPressed = chip.getAttribute("aria-pressed") === "true";
  chip.setAttribute("aria-pressed", !wasPressed);
  drawGrids();
}

function toggleTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = root.dataset.theme ?? preferred;
  root.dataset.theme = current === "dark" ? "light" : "dark";
}

function handleClick({ target }) {
  const chip = target.closest(".chip");
  if (chip) {
    toggleChip(chip);
  } else if (target.matches(".copy")) {
    copyCommand(target);
  } else if (target === panel) {
    // The panel's content fills it, so this click was on the backdrop.
    panel.close();
  } else if (target.id === "theme") {
    toggleTheme();
  }
}

const gridDrawers = [];
for (const matrix of unique(cells.map((cell) => cell.matrix))) {
  gridDrawers.push(addMatrix(matrix));
  const pairGrid = data.pairGrids.find((one) => one.matrix === matrix);
  if (pairGrid?.artifacts.length > 0) {
    gridDrawers.push(addArtifacts(pairGrid));
  }
}

function drawGrids() {
  for (const draw of gridDrawers) {
    draw();
  }
}

search.addEventListener("input", drawGrids);
window.addEventListener("hashchange", followAddress);
panel.addEventListener("close", clearAddress);
document.addEventListener("click", handleClick);
drawGrids();
followAddress();
