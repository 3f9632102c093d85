"""A script that has coverage.py combine the data of cells, and report on it.

It runs in a cell's environment, in the matrix file's folder. The other end is
`execute.coverage_report`, which defines the orders and the answer.
"""

import io
import json
import os
import sys
import warnings
from typing import Any, Dict

import coverage
from coverage.results import should_fail_under


class _Paths:
    """Maps the names in a cell's data to the checkout.

    `CoverageData.update` takes a function. Older releases take an object with the method `map`.
    """

    def __init__(self, paths: Dict[str, str], relative_files: bool) -> None:
        self._paths = paths
        self._relative_files = relative_files

    def map(self, name: str) -> str:
        path = os.path.normpath(self._paths[name])
        if self._relative_files and not path.startswith(os.pardir + os.sep):
            return path
        return os.path.realpath(path)

    __call__ = map


def _combine(total: Any, orders: Dict[str, Any]) -> None:
    combined = total.get_data()
    first_with: Dict[bool, str] = {}
    for part in orders["parts"]:
        data = coverage.CoverageData(part["data"])
        data.read()
        first_with.setdefault(data.has_arcs(), part["cell"])
        if len(first_with) > 1:
            sys.exit(
                "{} measured branches and {} did not; give all cells the same `branch` "
                "setting".format(first_with[True], first_with[False])
            )
        combined.update(data, _Paths(part["paths"], total.get_option("run:relative_files")))


def _answer(orders: Dict[str, Any]) -> Dict[str, Any]:
    total: Any = coverage.Coverage(config_file=orders["settings"] or True)
    data_file = total.get_option("run:data_file")
    total.set_option("run:data_file", orders["data"])
    _combine(total, orders)
    table = io.StringIO()
    percent = total.report(file=table)
    total.json_report(outfile=orders["json"])
    if orders["xml"]:
        total.xml_report(outfile=orders["xml"])
    fail_under = orders["fail_under"]
    if fail_under is None:
        fail_under = total.get_option("report:fail_under")
    return {
        "data_file": os.path.abspath(data_file),
        "table": table.getvalue(),
        "percent": percent,
        "fail_under": fail_under,
        "is_too_low": should_fail_under(percent, fail_under, total.get_option("report:precision")),
    }


def _main() -> None:
    with open(sys.argv[-1], encoding="utf-8") as file:
        orders = json.load(file)
    with warnings.catch_warnings(record=True) as caught:
        try:
            answer = _answer(orders)
        except coverage.CoverageException as error:
            sys.exit(str(error))
    answer["warnings"] = [str(warning.message) for warning in caught]
    with open(orders["answer"], "w", encoding="utf-8") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    _main()
