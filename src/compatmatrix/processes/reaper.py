"""A small process that outlives a killed runner just long enough to end its children.

The runner writes "TOKEN PID" for each tree that it starts and "TOKEN -" for each that has ended.
The pipe closes when the runner dies, however it dies.
"""

import sys


def main() -> None:
    leaders: dict[str, int] = {}
    for line in sys.stdin:
        token, leader = line.split()
        if leader == "-":
            leaders.pop(token, None)
        else:
            leaders[token] = int(leader)
    for token, pid in leaders.items():
        from compatmatrix.processes.members import Members

        members = Members(token, set())
        members.leader = pid
        members.kill()


if __name__ == "__main__":
    main()
