"""What a cell's tests read outside its environment. The other end is `testing._reads`."""

import json

from compatmatrix.execute.launch import Launch


def watch_reads(launch: Launch) -> None:
    """Have every pytest process of this launch report the files that it reads."""
    reports = launch.temp / "reads"
    reports.mkdir()
    orders = {
        "reports": str(reports),
        "not_inputs": [str(launch.temp), str(launch.shim), str(launch.folder)],
    }
    path = launch.temp / "reads.json"
    path.write_text(json.dumps(orders), encoding="utf-8")
    launch.env["COMPATMATRIX_READS"] = str(path)
    launch.plugins.append("compatmatrix.testing._reads")


def files_read(launch: Launch) -> set[str] | None:
    """Return the paths that the tests read, or None where that is not known."""
    reports = [path.read_text(encoding="utf-8") for path in (launch.temp / "reads").iterdir()]
    if not all(reports):
        return None
    return {path for report in reports for path in json.loads(report)}
