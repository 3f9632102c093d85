"""The map as data. The page holds it as JSON, from which a later map is compared with it."""

from typing import Literal, Optional

from msgspec import Struct

Verdict = Literal["works", "unsupported", "error", "crash", "wrong", "untested"]

FAULTS = ("wrong", "crash", "error", "unsupported")
"""The verdicts on a model that does not work, the worst first."""
WORDS = {
    "wrong": "silently wrong",
    "crash": "crashes",
    "error": "raises an error",
    "unsupported": "not supported",
    "works": "works",
    "untested": "no result",
}


class Span(Struct, array_like=True):
    """Consecutive releases of a tool that treat a model alike."""

    first: int
    last: int
    """Both are positions in the tool's `releases`."""
    verdict: Verdict
    cause: str
    """The id of the registry's entry. It is empty if none explains the fault."""
    error: int
    """The position, in the map's `errors`, of what the last of these releases said."""


class Route(Struct, array_like=True):
    """One way for a model to reach the runtimes: by a converter, or with optimisations off."""

    name: str
    operators: list[str]
    note: str
    """Why no runtime was given the model this way."""
    spans: dict[str, list[Span]]
    """By tool."""


class Model(Struct, array_like=True):
    suite: str
    name: str
    routes: list[Route]


class Tool(Struct):
    is_runtime: bool
    """Otherwise it makes models."""
    releases: list[str]
    """The oldest first."""


class Cause(Struct):
    """An entry of the registry."""

    title: str
    when: list[str]
    pattern: str
    workaround: str
    url: Optional[str]
    command: str
    """It runs a test that shows the fault. It is empty if no model of the map does."""
    script: str
    """A program that shows the fault without compatmatrix, if there is one."""


class Map(Struct):
    date: str
    platform: str
    suites: dict[str, str]
    """For each suite, the releases that made its models."""
    gaps: list[str]
    """The cells that did not reach a verdict, each with the reason."""
    tools: dict[str, Tool]
    causes: dict[str, Cause]
    errors: list[str]
    models: list[Model]

    def count_unexplained(self):
        """Return the number of faults that no entry of the registry explains."""
        return sum(span.verdict in FAULTS and not span.cause for _, span in self.results())

    def results(self):
        """Yield each result's place, as (suite, model, route, tool, release), and its span."""
        for model in self.models:
            for route in model.routes:
                for tool, spans in route.spans.items():
                    for span in spans:
                        for release in self.tools[tool].releases[span.first : span.last + 1]:
                            yield (model.suite, model.name, route.name, tool, release), span
