// The table of models, and the view of one model.

const FIRST_MODELS = 40;

/** Returns the table. Ranges that are not in `matching` are dimmed. */
function modelsSection(shown, matching) {
  const limit = Number(address.get("rows")) || FIRST_MODELS;
  const titles = ["Model", "Route", ...runtimes.map((tool) => tool.name)];
  const table = element(
    "table",
    { class: "models" },
    element("thead", {}, element("tr", {}, titles.map((title) => element("th", {}, title)))),
    shown.slice(0, limit).map((model) => modelRows(model, matching)),
  );
  const rest = shown.length - limit;
  const more = rest > 0 && moreButton(rest, () => go({ rows: limit * 5 }), "model");
  return section("Models", shown.length, element("div", { class: "card" }, table, more));
}

function modelRows(model, matching) {
  const link = viewLink({ model: model.id }, {}, model.name);
  const name = element("th", { rowspan: model.routes.length }, link, " ", muted(model.suite));
  const rows = model.routes.map((route, position) =>
    element("tr", {}, position === 0 && name, routeCells(route, matching)),
  );
  return element("tbody", {}, rows);
}

function routeCells(route, matching) {
  const links = (own, prefix) =>
    own.length > 0 &&
    element("div", { class: "ranges" }, joined(own).map((one) => rangeLink(one, matching, prefix)));
  const converted = route.spans.filter((span) => !span.tool.is_runtime);
  const first = converted.length > 0 ? links(converted, `${converted[0].tool.name} `) : route.name;
  const start = element("td", { class: "route" }, first);
  if (route.note) {
    return [start, element("td", { class: "muted", colspan: runtimes.length }, route.note)];
  }
  const cells = runtimes.map((tool) => {
    const own = route.spans.filter((span) => span.tool === tool);
    return element("td", { "data-title": tool.name }, links(own));
  });
  return [start, cells];
}

function rangeLink(range, matching, prefix) {
  const isAsked = range.spans.some((span) => matching.has(span));
  const reasons = range.spans.map((span) => span.cause?.title ?? span.error);
  const attributes = {
    class: `range ${range.verdict}${isAsked ? "" : " dimmed"}`,
    title: unique(reasons).join("\n") || WORDS[range.verdict],
  };
  return viewLink({ model: range.spans[0].route.model.id }, attributes, rangeLabel(range, prefix));
}

function modelView(model) {
  const heading = element("h2", {}, model.name, " ", muted(model.suite));
  return element("section", {}, heading, model.routes.map(routeCard));
}

function routeCard(route) {
  const byTool = [...Map.groupBy(route.spans, (span) => span.tool.name)];
  return element(
    "div",
    { class: "card detail" },
    route.name && element("h3", {}, route.name),
    element(
      "dl",
      {},
      term("Operators", route.operators.join(", ")),
      byTool.map(([tool, own]) => term(tool, own.map(spanDetails))),
      term("Runtimes", route.note),
    ),
  );
}

function spanDetails(span) {
  const { cause, error } = span;
  return element(
    "div",
    { class: "said" },
    rangeTag(span),
    " ",
    cause && viewLink({ cause: cause.id }, {}, cause.title),
    !cause && isFault(span) && muted("No entry of the registry explains this"),
    cause?.workaround && element("div", {}, `Workaround: ${cause.workaround}`),
    error && element("code", {}, error),
  );
}
