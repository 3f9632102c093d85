"""The releases that a bisect walks through."""

import datetime

from packaging.version import Version

from compatmatrix.diagnose.bisect.catalogue import Catalogue
from compatmatrix.indexes.releases import File, Release


def test_a_backport_stands_in_version_order_though_it_came_last():
    years = {"1.0": 2020, "2.0": 2021, "3.0": 2022, "1.1": 2023}
    releases = [
        Release(Version(v), (File(f"lib-{v}.tar.gz", datetime.datetime(year, 1, 1)),))
        for v, year in years.items()
    ]
    assert Catalogue("lib", releases, "3.11", None).between("1.0", "3.0") == ["1.1", "2.0"]
