"""Setup step of the tfjs cell: install the locked npm packages in the cell's own temp folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def main():
    missing = [program for program in ("node", "npm") if shutil.which(program) is None]
    if missing:
        return f"The tfjs route needs {' and '.join(missing)} on PATH: install Node.js with npm."
    target = os.environ.get("COMPATMATRIX_CELL_TMP")
    if not target:
        return "COMPATMATRIX_CELL_TMP is not set: run this through `compatmatrix run`."
    for name in ("package.json", "package-lock.json"):
        shutil.copy(Path(__file__).with_name(name), target)
    command = [shutil.which("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
    return subprocess.call([*command, "--prefer-offline"], cwd=target)


if __name__ == "__main__":
    sys.exit(main())
