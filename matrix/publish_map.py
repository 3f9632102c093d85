"""Write docs/map.html, and the generated part of docs/map.md, from recorded runs of the map.

It prints, as Markdown, what has broken and what has been fixed since the page that it replaces.
"""

import argparse
import sys
from pathlib import Path

from map_page.assembly import assemble
from map_page.findings import read_findings
from map_page.news import news
from map_page.page import page, read_page
from map_page.summary import summary

from compatmatrix.cache import Cache, cache_folder
from compatmatrix.errors import CompatmatrixError, UsageError
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.history.bundled_artifacts import brought_folder
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.words import abbreviate

HERE = Path(__file__).parent
MARK = "<!-- Written by matrix/publish_map.py from here on. -->\n"


def publish(names, project, docs):
    """Write both files into the folder `docs`, and return the news."""
    invocation = Invocation(str(project))
    config = invocation.config()
    loaded = [load(invocation, name) for name in names]
    runs = [run for run, _ in loaded]
    findings = read_findings(runs, config)
    by_digest = {digest: found for _, some in loaded for digest, found in some.items()}
    operators = operators_by_place(findings, by_digest)
    scripts = {path.stem: read(path) for path in config.root.glob("reproducers/*.py")}
    the_map = assemble(findings, config.bugs, operators, scripts, runs[-1])

    html, markdown = docs / "map.html", docs / "map.md"
    report = news(read_page(html), the_map) if html.exists() else "There is no earlier map.\n"
    prose = read(markdown).partition(MARK)[0]
    html.write_text(f"{page(the_map)}\n", encoding="utf-8", newline="\n")
    markdown.write_text(f"{prose}{MARK}\n{summary(the_map)}", encoding="utf-8", newline="\n")
    return report


def load(invocation, name):
    """Return a run, and by digest the operators of those of its models that are still at hand."""
    store = ArtifactStore(Cache(cache_folder(), invocation.cancel))
    operators = {}
    with invocation.open_run(name, with_artifacts=True) as (folder, _):
        run = folder.load()
        for artifact in (artifact for cell in run.cells for artifact in cell.artifacts):
            for files in (brought_folder(folder, artifact), store.path(artifact)):
                if (files / "operators.txt").is_file():
                    listed = read(files / "operators.txt")
                    operators[artifact.digest] = listed.replace(",", " ").split()
    return run, operators


def operators_by_place(findings, by_digest):
    gone = [one.name for one in findings.artifacts.values() if one.digest not in by_digest]
    if gone:
        raise UsageError(
            f"these models are no longer in the cache: {abbreviate(gone, limit=3)}; "
            "make them again with `compatmatrix run -m models --locked`, and name that run last"
        )
    return {place: by_digest[artifact.digest] for place, artifact in findings.artifacts.items()}


def read(path):
    return path.read_text(encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="a run's id or a bundle; the oldest first"
    )
    try:
        print(publish(parser.parse_args().runs, HERE, HERE.parent / "docs"), end="")
    except CompatmatrixError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
