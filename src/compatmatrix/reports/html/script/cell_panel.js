// The panel of one cell. A section with nothing to say is null.

const PHASES = ["resolve", "install", "setup", "test"];
const RESULTS_AT_A_TIME = 200;
const BUGS_AT_A_TIME = 5;

function resultRow(result, isOpen) {
  const line = [
    wordTag(result.word),
    element("code", {}, result.test.id),
    muted(duration(result.seconds)),
    reasonNotes(result),
    note(result.measured && `measured: ${result.measured}`),
    note(result.stages && `stages: ${result.stages}`),
    note(panelLink({ test: result.test }, {}, "in all cells")),
  ];
  if (!result.failure && !result.output) {
    return element("div", { class: "test" }, element("div", {}, line));
  }
  const details = element("details", { class: "test" }, element("summary", {}, line));
  details.open = isOpen;
  if (result.failure) {
    details.append(element("pre", {}, result.failure));
  }
  if (result.output) {
    details.append(muted("Output"), element("pre", {}, result.output));
  }
  return details;
}

/** Returns the result that the panel was opened at. */
function chosenSection(cell, test) {
  const result = cell.byTest.get(test);
  return result ? element("div", { class: "chosen" }, resultRow(result, true)) : null;
}

function testsSection(cell, test) {
  if (cell.total === 0) return null;
  const list = element("div", { class: "results" });
  const hint = "Filter by test, outcome or error";
  const filter = element("input", {
    class: "test-filter",
    type: "search",
    placeholder: hint,
    "aria-label": hint,
    oninput: draw,
  });

  function draw() {
    const terms = termsOf(filter.value);
    const found = cell.results.filter((result) => terms.every((term) => term.isInResult(result)));
    const isOpen = (result) => !test && result === found[0] && RED_WORDS.includes(result.word);
    fill(
      list,
      firstFew(found, RESULTS_AT_A_TIME, (result) => resultRow(result, isOpen(result))),
    );
  }

  draw();
  const counts = Object.entries(cell.counts).map(([word, count]) => `${count} ${word}`);
  const parts = [element("h3", {}, "Tests ", muted(counts.join(", ")))];
  if (cell.results.length > 10) {
    parts.push(filter);
  }
  parts.push(list);
  const leftOut = cell.total - cell.results.length;
  if (leftOut > 0) {
    parts.push(element("p", {}, muted(`${leftOut} left out to keep this page small.`)));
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
  const parts = [panelTop(verdict), element("h2", {}, cell.id)];
  if (cell.limit) {
    const text = `Known bugs stopped some of its tests: ${cell.limit}.`;
    parts.push(element("p", { class: "caveat known-bug" }, text));
  }
  // A message such as "3 passed, 1 failed" would repeat the heading of the tests.
  const isOnlyCounts = cell.message.split(", ").every((part) => /^\d+ [a-z-]+$/.test(part));
  if (cell.message && !isOnlyCounts) {
    parts.push(element("pre", { class: "wrapped" }, cell.message));
  }
  for (const caveat of [...Object.values(cell.flags), ...texts(cell.notes)]) {
    parts.push(element("p", { class: "caveat" }, caveat));
  }
  return parts;
}

/** Returns a link to a pair's producer, or only its id if this page does not have it. */
function producerLink({ producer }) {
  const cell = cellsById.get(producer);
  return cell ? panelLink({ cell }, {}, producer) : producer;
}

function factsSection(cell) {
  const list = element("dl");

  function add(name, value) {
    if (value) {
      list.append(element("dt", {}, name), element("dd", {}, value));
    }
  }

  add("Axes", cell.axes.map((pair) => pair.join(" ")).join(", "));
  add("Producer", producerLink(cell));
  add("Artifacts", texts(cell.artifacts).join(", "));
  add("Phases", phases(cell));
  if (cell.python) {
    add("Python", `${cell.python} on ${cell.platform}, hash seed ${cell.seed}`);
  }
  add("Took", cost(cell));
  if (cell.bugs.length > 0) {
    const describe = (id) => element("div", { class: "met" }, bugDescription(id));
    add("Known bugs", firstFew(cell.bugs, BUGS_AT_A_TIME, describe));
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

function cellPanel(cell, test) {
  return [
    headSection(cell),
    chosenSection(cell, test),
    factsSection(cell),
    reproSection(cell),
    changesSection(cell),
    testsSection(cell, test),
    packagesSection(cell),
    logSection(cell),
  ];
}
