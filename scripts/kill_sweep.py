"""Kills the runner at seeded moments of a cold run, and checks that nothing is lost.

After each kill no child may live on, every lock and finished result must be whole, and the next run
must give the right verdicts. It needs the `test` extra and no network.
"""

import argparse
import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.index import Index, repack_installed
from support.kills import PHASES, Kills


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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="kill-sweep-") as name:
        folder = Path(name)
        repack_installed(folder, "pytest")
        index = Index(folder, folder)
        env = {n: v for n, v in os.environ.items() if not n.startswith(("UV_", "PIP_", "GITHUB_"))}
        env |= {"UV_DEFAULT_INDEX": index.url, "UV_NO_CONFIG": "1", "NO_PROXY": "127.0.0.1"}
        return (
            0 if sweep(Kills(folder / "work", index, env), arguments.kills, arguments.seed) else 1
        )


if __name__ == "__main__":
    sys.exit(main())
