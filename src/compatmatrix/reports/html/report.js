"use strict";
// Text reaches the page only as text nodes and attribute values, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const { cells, signs, strings } = data;
const bugs = new Map(data.bugs);
const panel = document.getElementById("panel");
const search = document.getElementById("search");
const RED = ["failed", "crashed", "timeout"];
const STAGES = ["resolve", "install", "setup", "test"];
const ABSENT = "(not set)";
const TESTS_AT_A_TIME = 200;

function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(3).filter(Boolean));
  return element;
}

const unique = (values) => [...new Set(values)];
const muted = (text) => h("span", { class: "muted" }, text);
const axis = (cell, name) => cell.axes.find(([key]) => key === name)?.[1] ?? ABSENT;
const pairs = (some, one, other) =>
  new Set(some.map((cell) => JSON.stringify([axis(cell, one), axis(cell, other)]))).size;
const duration = (seconds) =>
  seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;

function testsOf(cell) {
  return cell.tests.map(([ms, ...numbers]) => {
    const [id, outcome, stages, stage, bug, note, failure, output] = numbers.map((n) => strings[n]);
    return { seconds: ms / 1000, id, outcome, stages, stage, bug, note, failure, output };
  });
}

// Filters

function searchText(cell) {
  cell.words ??= unique([
    cell.id,
    cell.message,
    ...cell.bugs,
    ...cell.axes.map((pair) => pair.join(" ")),
    ...cell.packages.map((n) => strings[n]),
    ...testsOf(cell).flatMap((test) => (test.outcome === "passed" ? [] : [test.id, test.note])),
  ]).join("\n").toLowerCase().replaceAll("==", " ");
  return cell.words;
}

function currentFilter() {
  const pressed = (kind) =>
    [...document.querySelectorAll(`[data-${kind}][aria-pressed=true]`)].map((b) => b.dataset[kind]);
  const [statuses, flags] = [pressed("status"), pressed("flag")];
  const wanted = search.value.trim().toLowerCase().replaceAll("==", " ");
  return (cell) =>
    (!statuses.length || statuses.includes(cell.status)) &&
    flags.every((flag) => cell.flags[flag]) &&
    (!wanted || searchText(cell).includes(wanted));
}

// Grids

function tile(cell, rest, compact) {
  const flags = Object.keys(cell.flags);
  const description = [cell.id, cell.status, ...Object.values(cell.flags)].join("\n");
  const attributes = {
    class: `tile ${cell.status}${cell.flags.allowed ? " tolerated" : ""}`,
    href: `#${encodeURIComponent(cell.id)}`,
    title: `${description}\n${cell.message.slice(0, 200)}`,
    "aria-label": description,
  };
  const mark = (word, title) => h("i", { class: "mark", title }, compact ? signs[word] : word);
  return h("a", attributes,
    h("i", {}, signs[cell.status]),
    !compact && h("b", {}, cell.status),
    cell.status === "passed" && cell.bugs.length && mark("known-bug", cell.bugs.join(", ")),
    flags.map((flag) => mark(flag, cell.flags[flag])),
    !compact && rest && h("span", { class: "rest" }, rest));
}

function table(shown, down, across, others) {
  const values = (name) => (name ? unique(shown.map((cell) => axis(cell, name))) : [""]);
  const slots = new Map();
  for (const cell of shown) {
    const key = JSON.stringify([down, across].map((name) => (name ? axis(cell, name) : "")));
    slots.set(key, [...(slots.get(key) ?? []), cell]);
  }
  const fullest = Math.max(...[...slots.values()].map((slot) => slot.length));
  const compact = shown.length > 60 && (fullest > 3 || values(across).length > 8);
  const differing = others.filter((name) => values(name).length > 1);
  // An axis that moves with the row, as in hand-written cells, is said once in the row's title.
  const tied = differing.filter((name) => down && pairs(shown, down, name) === values(down).length);
  const varying = differing.filter((name) => !tied.includes(name));
  const rest = (cell) => varying.map((name) => `${name} ${axis(cell, name)}`).join(", ");
  const title = (name, value, scope, more = []) =>
    h("th", { scope, title: `${name} ${value}` }, muted(`${name} `), value, more);
  const rowTitle = (row) => {
    const first = shown.find((cell) => axis(cell, down) === row);
    const said = tied.map((name) => h("span", {}, `${name} ${axis(first, name)}`));
    return title(down, row, "row", tied.length && h("small", {}, said));
  };
  const slot = (row, column) => {
    const found = slots.get(JSON.stringify([row, column]));
    if (!found) return h("td", { class: "empty", title: "no such cell" }, "–");
    const distinct = unique(found.map(rest)).length === found.length;
    const tiles = found.map((cell) =>
      tile(cell, distinct ? rest(cell) || (columns.length < 4 && cell.message) : cell.id, compact));
    return h("td", {}, h("div", { class: "slot" }, tiles));
  };
  const columns = values(across);
  return h("table", { class: compact ? "grid compact" : "grid" },
    compact && varying.length && h("caption", {}, "Each square is a cell. They differ in ",
      varying.map((name) => `${name} (${values(name).slice(0, 12).join(", ")}${values(name).length > 12 ? ", …" : ""})`).join(" and "), "."),
    across && h("thead", {},
      h("tr", {}, down && h("td"), columns.map((value) => title(across, value, "col")))),
    h("tbody", {}, values(down).map((row) =>
      h("tr", {}, down && rowTitle(row), columns.map((column) => slot(row, column))))));
}

/** The two axes that tell the most cells apart with the fewest holes. A long one goes down. */
function firstAxes(members, names, length) {
  const choices = names.flatMap((down, at) => names.slice(at + 1).map((across) =>
    ({ down, across, filled: pairs(members, down, across), size: length(down) * length(across) })));
  const [best] = choices.sort((a, b) => b.filled - a.filled || a.size - b.size);
  if (!best) return [names[0] ?? "", ""];
  const followers = (name) => names.filter((other) => pairs(members, name, other) === length(name));
  const turn = length(best.across) > Math.max(6, length(best.down)) ||
    followers(best.across).length > followers(best.down).length;
  return turn ? [best.across, best.down] : [best.down, best.across];
}

/** Adds one matrix to the page, and returns the function that draws it again. */
function addGrid(matrix) {
  const members = cells.filter((cell) => cell.matrix === matrix);
  const names = unique(members.flatMap((cell) => cell.axes.map(([name]) => name)));
  const values = (name) => unique(members.map((cell) => axis(cell, name)));
  const varying = names.filter((name) => values(name).length > 1);
  const fixed = names.filter((name) => !varying.includes(name));
  const menu = (label, options, onchange) =>
    h("select", { "aria-label": label, onchange },
      options.map((option) => h("option", { value: option }, option)));
  const labelled = (select) => h("label", {}, `${select.ariaLabel} `, select);

  let [down, across] = firstAxes(members, varying, (name) => values(name).length);
  const place = (newDown, newAcross) => {
    // Choosing the axis that is already on the other side swaps the two.
    [down, across] = newDown === newAcross ? [across, down] : [newDown, newAcross];
    draw();
  };
  const rows = menu("Rows", varying, () => place(rows.value, across));
  const columns = menu("Columns", varying, () => place(down, columns.value));
  const narrowers = varying.map((name) => {
    const select = menu(name, ["all", ...values(name)], draw);
    return { name, select, label: labelled(select) };
  });
  const count = muted("");
  const scroller = h("div", { class: "scroller" });

  function draw() {
    [rows.value, columns.value] = [down, across];
    const others = varying.filter((name) => name !== down && name !== across);
    for (const { name, label } of narrowers) {
      label.hidden = !others.includes(name) || pairs(members, down, name) === values(down).length;
    }
    const narrowed = narrowers.filter(({ label, select }) => !label.hidden && select.selectedIndex);
    const shown = members.filter(currentFilter()).filter((cell) =>
      narrowed.every(({ name, select }) => axis(cell, name) === select.value));
    count.textContent = [
      ...fixed.map((name) => `${name} ${values(name)[0]}`),
      ...(shown.length < members.length ? [`${shown.length} of ${members.length} cells`] : []),
    ].join(" · ");
    scroller.replaceChildren(
      shown.length ? table(shown, down, across, others) : h("p", {}, muted("No cell matches.")));
  }

  document.getElementById("grids").append(h("section", { class: "card" },
    h("div", { class: "controls" },
      h("h2", {}, `${matrix} `, count),
      across && [labelled(rows), labelled(columns), narrowers.map(({ label }) => label)]),
    scroller));
  return draw;
}

// One cell

function bugLink(id) {
  const url = bugs.get(id)?.url;
  return url ? h("a", { href: url, rel: "noreferrer" }, id) : id;
}

function testRow(test, open) {
  const stages = test.stages && `stages: ${test.stages}`;
  const note = [test.stage && `at ${test.stage}`, test.note].filter(Boolean).join(": ");
  const line = [
    h("span", { class: `tag ${test.outcome}` }, test.outcome),
    h("code", {}, test.id),
    muted(duration(test.seconds)),
    [test.bug && ["known bug ", bugLink(test.bug)], note, stages]
      .map((part) => part && h("span", { class: "note" }, part)),
  ];
  if (!test.failure && !test.output) return h("div", { class: "test" }, h("div", {}, line));
  return h("details", { class: "test", ...(open && { open: "" }) },
    h("summary", {}, line),
    test.failure && h("pre", {}, test.failure),
    test.output && [muted("Output"), h("pre", {}, test.output)]);
}

function testList(cell) {
  const tests = testsOf(cell);
  const total = Object.values(cell.counts).reduce((sum, count) => sum + count, 0);
  if (!total) return [];
  const list = h("div");
  const label = "Filter by test or outcome";
  const filter = h("input", {
    class: "test-filter", type: "search", placeholder: label, "aria-label": label,
    oninput: () => draw(TESTS_AT_A_TIME),
  });
  function draw(most) {
    const wanted = filter.value.trim().toLowerCase();
    const found = tests.filter((test) => `${test.outcome} ${test.id}`.toLowerCase().includes(wanted));
    list.replaceChildren(h("div", {},
      found.slice(0, most).map((test, at) => testRow(test, !at && RED.includes(test.outcome))),
      found.length > most && h("button", { type: "button", onclick: () => draw(most * 5) },
        `Show more of ${found.length}`)));
  }
  draw(TESTS_AT_A_TIME);
  const counts = Object.entries(cell.counts).map(([outcome, count]) => `${count} ${outcome}`);
  const left = total - tests.length;
  return [
    h("h3", {}, "Tests ", muted(counts.join(", "))),
    tests.length > 10 && filter,
    list,
    left && h("p", {}, muted(`${left} more left out to keep this page small.`)),
  ];
}

function steps(cell) {
  // Where a cancelled cell stopped is not always known.
  if (cell.status === "cancelled") return "";
  const reached = STAGES.indexOf(cell.stage);
  return h("div", { class: "steps" }, STAGES.map((stage, at) => {
    if (stage === "setup" && at !== reached) return "";
    const state = at < reached ? "passed" : at === reached ? cell.status : "";
    return h("span", { class: `tag ${state}` }, state ? `${signs[state]} ${stage}` : `${stage} not reached`);
  }));
}

function showCell(cell) {
  const fact = (name, value) => value && [h("dt", {}, name), h("dd", {}, value)];
  const pins = (numbers) => h("ul", { class: "pins" }, numbers.map((n) => h("li", {}, strings[n])));
  const notes = [...Object.values(cell.flags), ...cell.notes.map((n) => strings[n])];
  const cost = [cell.seconds && duration(cell.seconds), cell.memory && `${Math.round(cell.memory / 2 ** 20)} MiB at peak`];
  const isCounts = cell.message.split(", ").every((part) => /^\d+ [a-z-]+$/.test(part));
  panel.replaceChildren(h("div", {},
    h("div", { class: "top" },
      h("span", { class: `verdict ${cell.status}` }, `${signs[cell.status]} ${cell.status}`),
      h("button", { type: "button", onclick: () => panel.close() }, "Close")),
    h("h2", {}, cell.id),
    cell.message && !isCounts && h("pre", { class: "wrapped" }, cell.message),
    notes.map((note) => h("p", { class: "caveat" }, note)),
    h("dl", {},
      fact("Axes", cell.axes.map((pair) => pair.join(" ")).join(", ")),
      fact("Stages", steps(cell)),
      fact("Python", cell.python && `${cell.python} on ${cell.platform}, hash seed ${cell.seed}`),
      fact("Took", cost.filter(Boolean).join(", ")),
      cell.bugs.map((id) => fact("Known bug", [bugLink(id), ` ${bugs.get(id)?.title ?? ""}`]))),
    cell.packages.length && [
      h("h3", {}, "Reproduce"),
      h("div", { class: "command" },
        h("code", {}, cell.repro), h("button", { type: "button", class: "copy" }, "Copy")),
    ],
    cell.since && [
      h("h3", {}, "Changes since it last passed ", muted(`run ${cell.since.run}`)),
      cell.since.changes.length ? pins(cell.since.changes) : muted("No package changed."),
    ],
    testList(cell),
    cell.packages.length && [h("h3", {}, "Packages ", muted(`${cell.packages.length}`)), pins(cell.packages)],
    cell.log && [h("h3", {}, "Log"), h("pre", {}, cell.log)]));
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
}

/** The address names the open cell, so a link to the page can point at one. */
function followAddress() {
  const cell = cells.find(({ id }) => [id, encodeURIComponent(id)].includes(location.hash.slice(1)));
  if (cell) showCell(cell);
  else panel.close();
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are served without TLS.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const grids = unique(cells.map((cell) => cell.matrix)).map(addGrid);
const drawGrids = () => grids.forEach((draw) => draw());

search.addEventListener("input", drawGrids);
addEventListener("hashchange", followAddress);
panel.addEventListener("close", () => {
  if (!panel.open) history.replaceState(null, "", location.href.split("#")[0]);
});
document.addEventListener("click", ({ target }) => {
  const chip = target.closest(".chip");
  if (chip) {
    chip.setAttribute("aria-pressed", chip.getAttribute("aria-pressed") !== "true");
    drawGrids();
  } else if (target.matches(".copy")) {
    copy(target);
  } else if (target === panel) {
    panel.close();
  } else if (target.id === "theme") {
    const root = document.documentElement;
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  }
});
drawGrids();
followAddress();
