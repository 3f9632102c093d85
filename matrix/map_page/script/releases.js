// The table of releases: each one's counts, and what it broke and fixed.

const COUNTED = ["works", ...FAULTS.toReversed()];

function releasesSection({ suite, tool: onlyTool }) {
  const inSuite = spans.filter((span) => !suite || span.route.model.suite === suite);
  const byTool = Map.groupBy(inSuite, (span) => span.tool);
  const shown = [...tools.values()].filter(
    (tool) => byTool.has(tool) && (!onlyTool || tool === onlyTool),
  );
  const titles = ["Release", ...COUNTED.map(verdictTitle), "broke", "fixed"];
  const table = element(
    "table",
    { class: "releases" },
    element("thead", {}, element("tr", {}, titles.map((title) => element("th", {}, title)))),
    shown.map((tool) => element("tbody", {}, releaseRows(tool, byTool.get(tool)))),
  );
  const hint = "Each route of a model counts. A release broke or fixed it against the row above.";
  return section("Releases", null, muted(hint), element("div", { class: "card" }, table));
}

function verdictTitle(verdict) {
  return [SIGNS[verdict], element("span", { class: "wide" }, ` ${WORDS[verdict]}`)];
}

function releaseRows(tool, own) {
  return tool.releases.map((release, position) => {
    const here = own.filter((span) => span.first <= position && position <= span.last);
    const countCell = (keys, isCounted) => {
      const count = here.filter(isCounted).length;
      const view = { tool: tool.name, release, verdict: null, change: null, ...keys };
      return element("td", {}, count > 0 && viewLink(view, {}, grouped(count)));
    };
    return element(
      "tr",
      {},
      element("th", {}, `${tool.name} ${release}`),
      COUNTED.map((verdict) => countCell({ verdict }, (span) => span.verdict === verdict)),
      ["broke", "fixed"].map((change) =>
        countCell({ change }, (span) => span.first === position && changeOf(span) === change),
      ),
    );
  });
}
