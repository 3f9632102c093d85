"""The keys `resolution` and `prerelease`."""

import pytest
from support.index import write_wheel


def pins(project, name):
    (path,) = project.root.glob(f"locks/m/*/{name}.txt")
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return dict(line.split("==") for line in lines)


def test_a_lock_follows_each_change_of_the_keys_and_of_a_bound(project, index, tmp_path):
    for version in ("1.0", "2.0", "3.0", "4.0rc1"):
        index.add("direct", version, requires=["indirect"])
        index.add("indirect", version)
        index.add("lib", version)
    index.publish(write_wheel(tmp_path, "pytest", "2.0", {}))

    def locked(keys, bound="2"):
        project.matrix(f'deps = ["direct>={bound}"]\naxes.lib = ["latest"]\n{keys}')
        project.cli("lock", code=0)
        found = pins(project, "m-lib_latest")
        assert found["lib"] == "3.0"
        assert found["pytest"] == pytest.__version__
        return found["direct"], found["indirect"]

    assert locked("") == ("3.0", "3.0")
    assert locked('resolution = "lowest-direct"') == ("2.0", "3.0")
    assert locked('resolution = "lowest-direct"', bound="1") == ("1.0", "3.0")
    assert locked('resolution = "lowest"') == ("2.0", "1.0")
    assert locked("") == ("3.0", "3.0")
    assert locked('prerelease = "allow"') == ("4.0rc1", "4.0rc1")
    assert locked("") == ("3.0", "3.0")


def test_a_rule_or_a_cell_replaces_the_matrixs_choice(project, index):
    for version in ("1.0", "2.0", "3.0rc1"):
        index.add("lib", version)
    project.matrix(
        """
        deps = ["lib>=1", "--pre"]
        prerelease = "disallow"
        axes.mode = { values = ["old", "new"], env = "MODE" }
        rules = [{ when = "mode==old", resolution = "lowest-direct" }]
        cells = [{ label = "next", mode = "new", prerelease = "allow" }]
        """
    )
    project.cli("lock", code=0)
    found = {name: pins(project, name)["lib"] for name in ("m-mode_old", "m", "m-next")}
    assert found == {"m-mode_old": "1.0", "m": "2.0", "m-next": "3.0rc1"}
    project.cli("lock", "--check", code=0)
