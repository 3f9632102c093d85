"""Whether a cell did something whose inputs cannot be known. docs/cache.md states the rule."""

import ipaddress
import os
import socket
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from compatmatrix.execute.result_cache.reads import Record, Watch

# They only describe the machine. `platform`, numpy and `ctypes.util` run them.
_MACHINE_PROGRAMS = {"uname", "lscpu", "nproc", "getconf", "ldconfig", "sysctl", "sw_vers"}
_SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin"}


class DoubtError(Exception):
    """A result may not be kept. The message says why."""


def check_for_doubts(watch: Watch, records: Sequence[Record]) -> None:
    """Raise DoubtError if the log cannot be the whole story."""
    _check_processes(watch, records)
    _check_sockets(records)
    for record in records:
        if record.kind == "call":
            raise DoubtError(f"it called the C function {record.subject}, which cannot be watched")


def _check_processes(watch: Watch, records: Sequence[Record]) -> None:
    """Each process that was launched must have started a log, unless it describes the machine."""
    launch = watch.launch
    counts = Counter(record.kind for record in records)
    if not counts["session"]:
        raise DoubtError("Python cannot be watched before 3.8, as PyPy, or under -I or -E")
    scripts = launch.environment.python.parent
    programs = [record.subject for record in records if record.kind == "run"]
    for program, *_ in launch.job.cell.setup:
        programs.append(str(scripts / program) if (scripts / program).exists() else program)
    programs = [program for program in programs if not describes_the_machine(program)]
    for program in programs:
        if Path(os.path.normpath(program)).parent != scripts:
            raise DoubtError(f"it ran {program}, and what that reads cannot be seen")
    if counts["start"] != counts["session"] + len(programs):
        names = " or ".join(sorted({os.path.basename(program) for program in programs}))
        raise DoubtError(f"it ran {names or 'a program'} in a way that cannot be watched")


def describes_the_machine(program: str) -> bool:
    folder, name = os.path.split(program)
    return folder in _SYSTEM_FOLDERS and name in _MACHINE_PROGRAMS


def _check_sockets(records: Sequence[Record]) -> None:
    """A cell may talk only to servers of its own, on this machine."""
    own = {record.subject for record in records if record.kind == "serve"}
    own_ports = {address.rpartition(" ")[2] for address in own}
    for record in records:
        if record.kind != "contact" or record.subject in own:
            continue
        host, _, port = record.subject.rpartition(" ")
        # A name that was only looked up has no port.
        if not (_is_this_machine(host) and (not port or port in own_ports)):
            address = f"{host}:{port}" if port else host
            raise DoubtError(f"it contacted {address}, and the answer may change")


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in ("", "localhost", socket.gethostname())
    return address.is_loopback or address.is_unspecified
