// The signs and colours of statuses and outcomes. None rests on colour alone.

// For each word that a result can have, the worst first: its sign, and the classes of its tile.
const LOOKS = new Map([
  ["crashed", ["↯", "crashed"]],
  ["timeout", ["◷", "timeout"]],
  ["failed", [signs.failed, "failed"]],
  ["conflict", [signs.conflict, "conflict"]],
  ["error", [signs.error, "error"]],
  ["not-run", [signs.error, "error"]],
  ["missing", ["∅", "missing error"]],
  ["cancelled", [signs.cancelled, "cancelled"]],
  ["known-bug", [signs["known-bug"], "known-bug"]],
  ["missing (bug)", [`∅${signs["known-bug"]}`, "missing known-bug"]],
  [LEFT_OUT, ["?", "untested"]],
  ["flaky", [signs.flaky, "flaky"]],
  ["stale", [signs.stale, "stale"]],
  ["passed", [signs.passed, "passed"]],
  ["skipped", ["»", "skipped"]],
  ["missing (skip)", ["∅»", "missing skipped"]],
  ["untested", ["·", "untested"]],
]);

function worstFirst(words) {
  const present = new Set(words);
  return [...LOOKS.keys()].filter((word) => present.has(word));
}

function signOf(word) {
  return LOOKS.get(word)[0];
}

function classesOf(word) {
  return LOOKS.get(word)[1];
}

function wordTag(word) {
  return element("span", { class: `tag ${classesOf(word)}` }, word);
}

/** Returns the classes of a small square that shows one word of a cell. */
function squareClasses(cell, word) {
  const isTolerated = cell.flags.allowed && RED_WORDS.includes(word);
  return `square ${classesOf(word)}${isTolerated ? " tolerated" : ""}`;
}

function legend(words) {
  const keys = worstFirst(words).map((word) =>
    element("span", {}, element("i", { class: `square ${classesOf(word)}` }, signOf(word)), word),
  );
  return element("p", { class: "legend" }, keys);
}

/** Returns "3 failed, 5 passed" for a list of words. */
function countText(words) {
  const groups = Map.groupBy(words, (word) => word);
  const counts = worstFirst(groups.keys()).map((word) => `${groups.get(word).length} ${word}`);
  return counts.join(", ");
}

/** Returns a cell's tile. `detail` is an element for its right-hand side, or null. */
function cellTile(cell, detail, isCompact) {
  const parts = [element("i", {}, signs[cell.status])];
  if (!isCompact) {
    parts.push(element("b", {}, cell.status), cell.limit && element("span", {}, cell.limit));
  }
  for (const [flag, title] of Object.entries(cell.flags)) {
    parts.push(element("i", { class: "mark", title }, isCompact ? signs[flag] : flag));
  }
  if (detail && !isCompact) {
    parts.push(detail);
  }
  const lines = [cell.id, cell.status, cell.limit, ...Object.values(cell.flags)];
  const description = lines.filter(Boolean).join("\n");
  const attributes = {
    class: cell.flags.allowed ? `tile ${cell.status} tolerated` : `tile ${cell.status}`,
    title: `${description}\n${cell.message.slice(0, 200)}`,
    "aria-label": description,
  };
  return panelLink({ cell }, attributes, parts);
}

/** Returns the heading of a row or a column. Its text wraps, but only once it is long. */
function heading(scope, text, attributes = {}) {
  return element("th", { scope, ...attributes }, element("span", { class: "name" }, text));
}
