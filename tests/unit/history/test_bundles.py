"""A bundle may come from anywhere: it is opened whole and safely, or refused with a reason."""

import io
import json
import random
import stat
import zipfile

import pytest

from compatmatrix.errors import UsageError
from compatmatrix.history import bundle
from compatmatrix.locking.lockfile import Lock

LOCK = Lock(python="3.11", platform="linux-x86_64", inputs="0", pins={"lib": "1.0"}).text()
RESULT = "cells/m/result.json"


def entries(record=None, cell=None, planned="m", version=1):
    header = {"format": version, "record": {"run": "r", "status": "passed", **(record or {})}}
    header["planned"] = [{"id": planned, "matrix": "m", "axes": {}}]
    result = {
        "id": "m",
        "matrix": "m",
        "axes": {},
        "status": "passed",
        "lock": LOCK,
        **(cell or {}),
    }
    return [("run.json", json.dumps(header)), (RESULT, json.dumps(result))]


def special(name, mode=stat.S_IFREG, method=zipfile.ZIP_STORED):
    entry = zipfile.ZipInfo(name)
    entry.external_attr, entry.compress_type = mode << 16, method
    return entry


def zipped(items):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in items:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def load(tmp_path):
    def run_in(content):
        (tmp_path / "run.zip").write_bytes(content)
        with bundle.open_bundle(tmp_path / "run.zip") as folder:
            return folder.load()

    return run_in


HOSTILE = {
    "parent": ([*entries(), ("../out", "")], "leads outside"),
    "absolute": ([*entries(), ("/dev/null", "")], "leads outside"),
    "drive": ([*entries(), ("C:out", "")], "leads outside"),
    "link": ([*entries(), (special("cells/m/log.txt", stat.S_IFLNK), "..")], "is a link"),
    "bzip2": ([*entries(), (special("x", method=zipfile.ZIP_BZIP2), "")], "not as `run --bundle`"),
    "deep": ([*entries(), ("a/" * 2000 + "b", "")], "not as `run --bundle`"),
    "twice": ([*entries(), entries()[1]], "is there twice"),
    "no header": (entries()[1:], "no run.json"),
    "no result": (entries()[:1], "passed, but m has no result"),
    "untrue": (entries(cell={"status": "failed"}), "passed, but m is failed"),
    "id": (entries(planned="../m"), "not a valid id"),
    "run id": (entries({"run": "../r"}), "not a valid id"),
    "other cell": (entries(cell={"id": "n"}), "is that of 'n'"),
    "option": (entries(cell={"lock": LOCK + "--index-url x"}), "not a name==version pin"),
    "option after a pin": (entries(cell={"lock": LOCK + "a==1 \\\n -e ."}), "not a name==version"),
    "python": (entries(cell={"lock": LOCK.replace("3.11", "--help")}), "not a Python"),
    "condition": (entries({"bugs": {"b": {"when": ["?"]}}}), "not a condition"),
    "nesting": ([("run.json", '{"a":' + "[" * 10**6)], "not a readable"),
    "bytes": ([entries()[0], (RESULT, b'{"id": "\xff"}')], "not a readable"),
    "newer": (entries(version=2), "format 2, and this compatmatrix reads up to format 1"),
}


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_bundle_is_refused(load, kind):
    items, reason = HOSTILE[kind]
    with pytest.raises(UsageError, match=f"run.zip: .*{reason}"):
        load(zipped(items))


@pytest.mark.parametrize(("name", "size"), [("cells/m/files/a", 3 << 30), ("a.json", 1 << 30)])
def test_a_huge_bundle_is_refused_before_it_is_unpacked(load, name, size):
    buffer = io.BytesIO(zipped(entries()))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(name, "")
        archive.getinfo(name).file_size = size
    with pytest.raises(UsageError, match="the limit of"):
        load(buffer.getvalue())


def test_damage_is_refused_or_changes_nothing(load):
    rng, whole = random.Random(0), zipped(entries())
    expected, refused = load(whole), 0
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        try:
            assert load(damaged[: rng.choice([None, None, rng.randrange(len(whole))])]) == expected
        except UsageError:
            refused += 1
    assert 500 < refused < 1000
