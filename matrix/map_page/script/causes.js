// The list of causes, and the view of one cause.

const FIRST_CAUSES = 5;

/** Returns the causes of some spans: the worst verdict first, and then the one with most models. */
function causesSection(spansByCause, pasted) {
  const worst = (own) => Math.min(...own.map((span) => FAULTS.indexOf(span.verdict)));
  const ordered = [...spansByCause].sort(
    ([oneCause, one], [otherCause, other]) =>
      pasted.has(otherCause) - pasted.has(oneCause) ||
      worst(one) - worst(other) ||
      modelsOf(other).length - modelsOf(one).length,
  );
  const entries = firstFew(ordered, FIRST_CAUSES, ([cause]) => causeEntry(cause));
  return section("Causes", ordered.length, element("div", { class: "card" }, entries));
}

function otherCausesSection(others) {
  const entries = firstFew(others, FIRST_CAUSES, causeEntry);
  return section("Other known bugs", others.length, element("div", { class: "card" }, entries));
}

function modelsOf(some) {
  return unique(some.map((span) => span.route.model));
}

function causeEntry(cause) {
  const count = cause.spans.length > 0 && counted(modelsOf(cause.spans).length, "model");
  const workaround = cause.workaround && `Workaround: ${cause.workaround}`;
  const words = element(
    "div",
    {},
    viewLink({ cause: cause.id }, {}, cause.title),
    element("span", { class: "workaround" }, [count, workaround].filter(Boolean).join(" · ")),
  );
  return element("div", { class: "entry" }, words, whereSeen(cause) ?? boundary(cause));
}

function whereSeen(cause) {
  const tags = joined(cause.spans).map((range) => rangeTag(range, `${range.tool.name} `));
  return tags.length > 0 ? element("div", { class: "ranges" }, tags) : null;
}

function boundary(cause) {
  return element("code", {}, cause.when.join(" and ") || "every release");
}

function causeView(cause) {
  const errors = unique(cause.spans.map((span) => span.error));
  const facts = element(
    "dl",
    {},
    term("Seen in", whereSeen(cause) ?? "No model of this map"),
    term("Boundary", boundary(cause)),
    term("Workaround", cause.workaround || muted("None is known")),
    term("Upstream", upstreamLink(cause.url)),
    term("Errors", firstFew(errors, 2, (error) => element("div", {}, element("code", {}, error)))),
    errors.length === 0 && cause.pattern && term("Pattern", element("code", {}, cause.pattern)),
    term("Reproducer", cause.script && element("pre", {}, cause.script)),
    term("In a checkout", cause.command && commandLine(cause.command)),
    term("Entry", element("code", {}, cause.id)),
  );
  const card = element("div", { class: "card detail" }, facts);
  return [
    element("section", {}, element("h2", {}, cause.title), card),
    cause.spans.length > 0 && modelsSection(modelsOf(cause.spans), new Set(cause.spans)),
  ];
}

function upstreamLink(url) {
  if (!url) return muted("No report is known");
  return /^https?:/.test(url) ? element("a", { href: url, rel: "noreferrer" }, url) : url;
}

function commandLine(command) {
  const copy = button("Copy", () => copyCommand(copy), { class: "copy" });
  return element("div", { class: "command" }, element("code", {}, command), copy);
}
