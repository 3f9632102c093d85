// The page's data as objects. data.py describes it.

const data = JSON.parse(document.getElementById("data").textContent);

// A verdict never rests on colour alone.
const SIGNS = { wrong: "≠", crash: "✕", error: "!", unsupported: "⊘", works: "✓", untested: "?" };
const FAULTS = ["wrong", "crash", "error", "unsupported"];
const chips = [...document.querySelectorAll("[data-verdict]")];
const WORDS = Object.fromEntries(
  chips.map((chip) => [chip.dataset.verdict, chip.textContent.trim()]),
);

const tools = new Map(Object.entries(data.tools).map(([name, tool]) => [name, { name, ...tool }]));
const runtimes = [...tools.values()].filter((tool) => tool.is_runtime);
const causes = new Map(
  Object.entries(data.causes).map(([id, cause]) => [id, { id, spans: [], ...cause }]),
);
const models = data.models.map(readModel);
const modelsById = new Map(models.map((model) => [model.id, model]));
const spans = models.flatMap((model) => model.spans);

function readModel([suite, name, routes]) {
  const model = { id: `${suite}/${name}`, suite, name };
  model.routes = routes.map((route) => readRoute(route, model));
  model.spans = model.routes.flatMap((route) => route.spans);
  return model;
}

function readRoute([name, operators, note, spansByTool], model) {
  const route = { name, operators, note, model, spans: [] };
  for (const [tool, own] of Object.entries(spansByTool)) {
    let previous = null;
    for (const [first, last, verdict, cause, error] of own) {
      const span = {
        route,
        tool: tools.get(tool),
        first,
        last,
        verdict,
        previous,
        cause: causes.get(cause),
        error: data.errors[error],
      };
      span.cause?.spans.push(span);
      route.spans.push(span);
      previous = span;
    }
  }
  return route;
}

function isFault(span) {
  return FAULTS.includes(span.verdict);
}

/** Returns "broke" or "fixed" if a span's first release did that to its model, and else null. */
function changeOf(span) {
  if (span.previous?.verdict === "works" && isFault(span)) return "broke";
  if (span.previous && isFault(span.previous) && span.verdict === "works") return "fixed";
  return null;
}

function releasesOf(span) {
  return span.tool.releases.slice(span.first, span.last + 1);
}

function minorOf(release) {
  return release.split(".").slice(0, 2).join(".");
}
