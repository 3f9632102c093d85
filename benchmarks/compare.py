"""Times compatmatrix against tox, nox and bare pytest. Run it on an idle machine:

python benchmarks/compare.py light --rounds 5
python benchmarks/compare.py ml --situations edited watch --peers nox --rounds 1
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

from runners import BIN, Bare, Nox, Ours, Peer, Tox, call

SITUATIONS = {
    "new": "New environments, caches warm",
    "downloads": "Only the download cache warm",
    "edited": "Environments kept, a test edited",
    "watch": "The same under `watch`, from the save to the last verdict",
    "same": "Nothing changed",
    "start": "`--help` and `list`",
}
PEERS = {"tox": Tox, "nox": Nox, "pytest": Bare}
# A peer keeps nothing but downloads and environments, so it has only two situations.
OF_PEERS = {
    "new": "new",
    "downloads": "new",
    "edited": "edited",
    "watch": "edited",
    "same": "edited",
}
REPEATS = 3
"""Of the quick situations, in each round."""


class Times:
    def __init__(self) -> None:
        self.seconds: dict[tuple[str, str], list[float]] = defaultdict(list)

    def take(self, situation: str, runner: str, work: Callable[[], None]) -> None:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
        self.seconds[situation, runner].append(seconds)
        print(f"{situation}: {runner}: {seconds:.2f} s", file=sys.stderr)

    def median(self, situation: str, runner: str) -> float:
        return statistics.median(self.seconds[situation, runner])

    def shown(self, situation: str, runner: str) -> str:
        """Return the median and the range, or nothing for what was not timed."""
        taken = self.seconds[situation, runner]
        if not taken:
            return ""
        digits = 2 if max(taken) < 2 else 1
        figures = (statistics.median(taken), min(taken), max(taken))
        return "{} ({}-{})".format(*(f"{figure:.{digits}f}" for figure in figures))

    def share(self, situation: str, theirs: str, peers: list[str]) -> str:
        """Return our median as a share of the lowest median among the peers that were timed."""
        timed = [self.median(theirs, peer) for peer in peers if self.seconds[theirs, peer]]
        if not timed:
            return ""
        return f"{self.median(situation, Ours.name) / min(timed):.2f}"


def warm_up(chosen: list[str], ours: Ours, peers: list[Peer]) -> None:
    """Make the environments and bytecode that the first round would otherwise pay for."""
    if "downloads" not in chosen and chosen != ["start"]:
        ours.run()
    of_peers = {OF_PEERS.get(situation) for situation in chosen}
    for peer in peers:
        if isinstance(peer, Bare) or ("edited" in of_peers and "new" not in of_peers):
            peer.run()


def one_round(times: Times, chosen: list[str], ours: Ours, peers: list[Peer]) -> None:
    of_peers = {OF_PEERS.get(situation) for situation in chosen}
    if "downloads" in chosen:
        ours.command("cache", "clean")
        times.take("downloads", ours.name, ours.run)
    for peer in peers:
        if "new" in of_peers and not isinstance(peer, Bare):
            peer.remove_environments()
            times.take("new", peer.name, peer.run)
    if "new" in chosen:
        ours.command("cache", "clean", "--envs")
        times.take("new", ours.name, functools.partial(ours.run, "--no-cache"))
    for peer in peers:
        if "edited" in of_peers or isinstance(peer, Bare):
            peer.edit_a_test()
            times.take("edited", peer.name, peer.run)
    if "edited" in chosen:
        ours.edit_a_test()
        times.take("edited", ours.name, ours.run)
    if "watch" in chosen:
        with ours.watching() as save_and_wait:
            for _ in range(REPEATS):
                times.take("watch", ours.name, save_and_wait)
    for _ in range(REPEATS):
        if "same" in chosen:
            times.take("same", ours.name, ours.run)
        if "start" in chosen:
            time_starts(times, ours, peers)


def time_starts(times: Times, ours: Ours, peers: list[Peer]) -> None:
    times.take("--help", ours.name, functools.partial(ours.command, "--help"))
    for peer in peers:
        if isinstance(peer, Tox):
            times.take("list", "tox", functools.partial(call, [BIN / "tox", "list"], peer.folder))
    times.take("list", ours.name, functools.partial(ours.command, "list"))


def table(times: Times, chosen: list[str]) -> str:
    rows = [["Situation", "compatmatrix", "tox", "nox", "Of the faster peer", "Of bare pytest"]]
    for situation, theirs in OF_PEERS.items():
        if situation in chosen:
            row = [SITUATIONS[situation], times.shown(situation, Ours.name)]
            row += [times.shown(theirs, "tox"), times.shown(theirs, "nox")]
            row.append(times.share(situation, theirs, ["tox", "nox"]))
            rows.append([*row, times.share(situation, "edited", ["pytest"])])
    for command in ("--help", "list") if "start" in chosen else ():
        row = [f"`{command}`, against `tox list`", times.shown(command, Ours.name)]
        rows.append(
            [*row, times.shown("list", "tox"), "", times.share(command, "list", ["tox"]), ""]
        )
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    if bare := times.shown("edited", "pytest"):
        lines += ["", f"Bare pytest: {bare} s."]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workload", choices=["light", "ml"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--situations", nargs="+", choices=SITUATIONS, default=list(SITUATIONS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    workload = Path(__file__).parent / arguments.workload
    times = Times()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        ours = Ours(workload, Path(name))
        cells = ours.cells()
        peers = [PEERS[peer](workload, Path(name), cells) for peer in arguments.peers]
        warm_up(arguments.situations, ours, peers)
        for _ in range(arguments.rounds):
            one_round(times, arguments.situations, ours, peers)
    print(table(times, arguments.situations))


if __name__ == "__main__":
    main()
