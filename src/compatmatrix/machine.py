"""The machine that compatmatrix runs on."""

import platform
import sys


def platform_name() -> str:
    """Return the name under which this machine's locks are kept, such as `linux-x86_64`."""
    machine = platform.machine().lower()
    return f"{sys.platform}-{'x86_64' if machine == 'amd64' else machine}"
