"""Kills the runner at seeded moments of a cold run, and checks that nothing is lost.

After each kill no child may live on, every lock and finished result must be whole, and the next run
must give the right verdicts. It needs the `test` extra and no network.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.index import Index, repack_installed
from support.kills import PHASES, Kills


class TimedKills(Kills):
    """Aims by the clock, to reach the moments at which no test can hold a run."""

    tests = Kills.tests + "def test_takes_a_while(): time.sleep(0.6)\n"

    def watch_rehearsal(self, runner):
        """Measure how long each phase takes."""
        began = {}
        while runner.poll() is None:
            began.setdefault(self.phase(), time.monotonic())
            time.sleep(0.002)
        end = time.monotonic()
        self.seconds = {}
        for phase in reversed(PHASES):
            start = began.get(phase, end)
            self.seconds[phase] = end - start
            end = start

    def kill(self, phase, fraction):
        """Aim that far into the phase. Return the phase hit, and how long children lived."""
        while not self._killed(phase, fraction * self.seconds[phase]):
            fraction /= 2  # The run had ended by itself.
        landed = self.phase()
        killed_at = time.monotonic()
        self.wait_for_children()
        lingered = time.monotonic() - killed_at
        self.kept_results()
        self.check_next_run()
        return landed, lingered

    def _killed(self, phase, delay):
        with self.start() as runner:
            while runner.poll() is None and self.phase() not in PHASES[PHASES.index(phase) :]:
                time.sleep(0.002)
            time.sleep(delay)
            runner.kill()
        return runner.returncode == -signal.SIGKILL


def sweep(kills, count, seed):
    rng, landings, longest = random.Random(seed), Counter(), 0.0
    for number in range(count):
        aim, fraction = PHASES[number % len(PHASES)], rng.random()
        print(f"{number + 1:3} aimed {fraction:4.0%} into {aim:8}", end="", flush=True)
        try:
            landed, lingered = kills.kill(aim, fraction)
        except AssertionError:
            print(f"FAILED\n{traceback.format_exc()}")
            continue
        print(f"landed in {landed:8}children gone in {lingered:.2f} s")
        landings[landed] += 1
        longest = max(longest, lingered)
    spread = ", ".join(f"{landings[phase]} in {phase}" for phase in PHASES)
    print(f"{landings.total()} of {count} recovered ({spread}); children gone in {longest:.2f} s")
    return landings.total() == count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--warm", action="store_true", help="fork the cells from warm parents")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="kill-sweep-") as name:
        folder = Path(name)
        repack_installed(folder, "pytest")
        index = Index(folder, folder)
        env = {n: v for n, v in os.environ.items() if not n.startswith(("UV_", "PIP_", "GITHUB_"))}
        env |= {"UV_DEFAULT_INDEX": index.url, "UV_NO_CONFIG": "1", "NO_PROXY": "127.0.0.1"}
        kills = TimedKills(folder / "work", index, env, ["lib"] if arguments.warm else [])
        return 0 if sweep(kills, arguments.kills, arguments.seed) else 1


if __name__ == "__main__":
    sys.exit(main())
