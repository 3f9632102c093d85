"""Times compatmatrix against tox, nox and bare pytest. Run it on an idle machine:

python benchmarks/compare.py light --rounds 5
"""

import argparse
import functools
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from runners import BIN, Bare, Nox, Ours, Tox, call

NEW, COLD = "New environments, caches warm", "Only the download cache warm"
EDITED, SAME = "Environments kept, a test edited", "Nothing changed"
HELP, LIST = "`--help`", "`list`"


class Times:
    def __init__(self) -> None:
        self.seconds: dict[tuple[str, str], list[float]] = defaultdict(list)

    def take(self, situation: str, runner: str, work: Callable[[], None]) -> None:
        started = time.perf_counter()
        work()
        self.seconds[situation, runner].append(time.perf_counter() - started)
        print(
            f"{situation}: {runner}: {self.seconds[situation, runner][-1]:.2f} s", file=sys.stderr
        )

    def median(self, situation: str, runner: str) -> float:
        return statistics.median(self.seconds[situation, runner])

    def shown(self, situation: str, runner: str) -> str:
        taken = self.seconds[situation, runner]
        digits = 2 if max(taken) < 2 else 1
        figures = (statistics.median(taken), min(taken), max(taken))
        return "{} ({}-{})".format(*(f"{figure:.{digits}f}" for figure in figures))


def one_round(times: Times, ours: Ours, peers: list[Tox | Nox], bare: Bare) -> None:
    ours.command("cache", "clean")
    times.take(COLD, ours.name, ours.run)
    for peer in peers:
        peer.remove_environments()
        times.take(NEW, peer.name, peer.run)
    ours.command("cache", "clean", "--envs")
    times.take(NEW, ours.name, functools.partial(ours.run, "--no-cache"))
    for runner in (bare, *peers, ours):
        runner.edit_a_test()
        times.take(EDITED, runner.name, runner.run)
    for _ in range(3):
        times.take(SAME, ours.name, ours.run)
        times.take(HELP, ours.name, functools.partial(ours.command, "--help"))
        times.take(LIST, "tox", lambda: call([BIN / "tox", "list"], peers[0].folder))
        times.take(LIST, ours.name, functools.partial(ours.command, "list"))


def table(times: Times) -> str:
    """A peer keeps nothing but downloads and environments, so two of its situations are one."""
    lines = ["| Situation | compatmatrix | tox | nox | Of the faster peer | Of bare pytest |"]
    lines.append("|---|---|---|---|---|---|")
    for situation, theirs in ((NEW, NEW), (COLD, NEW), (EDITED, EDITED), (SAME, EDITED)):
        ours = times.median(situation, "compatmatrix")
        fastest = min(times.median(theirs, peer) for peer in ("tox", "nox"))
        cells = [situation, times.shown(situation, "compatmatrix")]
        cells += [times.shown(theirs, "tox"), times.shown(theirs, "nox"), f"{ours / fastest:.2f}"]
        lines.append(f"| {' | '.join(cells)} | {ours / times.median(EDITED, 'pytest'):.2f} |")
    for situation in (HELP, LIST):
        share = times.median(situation, "compatmatrix") / times.median(LIST, "tox")
        shown = f"{times.shown(situation, 'compatmatrix')} | {times.shown(LIST, 'tox')}"
        lines.append(f"| {situation}, against `tox list` | {shown} | | {share:.2f} | |")
    return "\n".join([*lines, "", f"Bare pytest: {times.shown(EDITED, 'pytest')} s."])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["light", "ml"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    workload, times = Path(__file__).parent / arguments.workload, Times()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        ours = Ours(workload, Path(name))
        cells = ours.cells()
        peers = [Tox(workload, Path(name), cells), Nox(workload, Path(name), cells)]
        bare = Bare(workload, Path(name), cells)
        bare.run()  # Fills the download cache, the page cache and its own bytecode.
        for _ in range(arguments.rounds):
            one_round(times, ours, peers, bare)
    print(table(times))


if __name__ == "__main__":
    main()
