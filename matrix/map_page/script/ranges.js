// Ranges of releases, each with its verdict.

/** Returns a release by its minor version, where that tells it from the tool's others. */
function shortName(tool, position) {
  const release = tool.releases[position];
  const alike = tool.releases.filter((other) => minorOf(other) === minorOf(release));
  return alike.length === 1 ? minorOf(release) : release;
}

function rangeText({ tool, first, last }) {
  return unique([shortName(tool, first), shortName(tool, last)]).join(" to ");
}

/** Returns ranges in which the spans of one tool and verdict that touch or overlap are joined. */
function joined(some) {
  const ranges = [];
  for (const span of some.toSorted((one, other) => one.first - other.first)) {
    const { tool, verdict, first, last } = span;
    const open = ranges.findLast((range) => range.tool === tool && range.verdict === verdict);
    if (open && first <= open.last + 1) {
      open.last = Math.max(open.last, last);
      open.spans.push(span);
    } else {
      ranges.push({ tool, verdict, first, last, spans: [span] });
    }
  }
  return ranges;
}

/** Returns what a range's label holds: its sign, its releases and, unless it works, its verdict. */
function rangeLabel(range, prefix = "") {
  const releases = element("b", {}, `${SIGNS[range.verdict]} ${prefix}${rangeText(range)}`);
  if (range.verdict === "works") return releases;
  return [releases, " ", element("span", {}, WORDS[range.verdict])];
}

function rangeTag(range, prefix = "") {
  return element("span", { class: `range ${range.verdict}` }, rangeLabel(range, prefix));
}

/** Returns a link that changes some keys of the address, and opens the new view at its top. */
function viewLink(changes, attributes, ...children) {
  const all = { model: null, cause: null, rows: null, ...changes };
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(all);
    scrollTo(0, 0);
  };
  const href = hashOf(addressWith(all)) || "#";
  return element("a", { href, onclick, ...attributes }, children);
}

function section(title, count, ...children) {
  const heading = element("h2", {}, title, " ", count === null ? null : muted(grouped(count)));
  return element("section", { "data-title": title }, heading, children);
}

/** Returns a term of a description list, or nothing if it has no description. */
function term(name, ...description) {
  if (!description.flat().some(Boolean)) return null;
  return [element("dt", {}, name), element("dd", {}, description)];
}
