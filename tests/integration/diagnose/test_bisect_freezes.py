"""`compatmatrix bisect --good-freeze A --bad-freeze B`."""

import tomllib

import pytest

BROKEN = "raise ImportError('lib has lost its frobnicator')"
BOTH = ("--good-freeze", "good.txt", "--bad-freeze", "bad.txt")


@pytest.fixture
def lib(project, index):
    """A matrix of two cells, and a library that broke in its release 3."""
    for version, code in {"1": "", "2": "", "3": BROKEN, "4": BROKEN}.items():
        index.add("lib", version, code)
    index.add("calm", "1")
    index.add("calm", "2")
    project.matrix('axes.lib = ["1", "4"]')
    project.tests("def test_lib():\n    import lib\n")
    return project


def between(project, good, bad, code=0):
    project.write("good.txt", good)
    project.write("bad.txt", bad)
    return project.cli("bisect", "--json", *BOTH, code=code)


def boundaries(result):
    return {c["package"]: (c["last_good"], c["first_bad"]) for c in result.json["culprits"]}


def test_the_release_between_two_pasted_lists_is_found(lib):
    table = "$ pip list\nPackage Version\n------- -------\ncalm    2\nlib     4\n"
    result = between(lib, "calm==1\nLib==1\npkg-resources==0.0.0\n", table)
    assert boundaries(result) == {"lib": ("2", "3")}
    assert result.json["workaround"] == ["lib==2"]
    assert "pkg-resources" in result.err
    assert not (lib.root / "locks").exists()


@pytest.mark.parametrize(
    ("cell", "flag", "pins"),
    [("lib1", "--bad-freeze", "lib==4"), ("lib4", "--good-freeze", "lib==1")],
)
@pytest.mark.slow
def test_one_list_is_held_against_the_lock_of_a_cell(lib, cell, flag, pins):
    lib.write("theirs.txt", pins)
    result = lib.cli("bisect", "--json", cell, flag, "theirs.txt", code=0)
    assert boundaries(result) == {"lib": ("2", "3")}


@pytest.mark.slow
def test_a_package_that_only_the_bad_list_has(lib, index):
    index.add("intruder", "1")
    lib.tests("""
        import importlib.util
        def test_alone(): assert importlib.util.find_spec("intruder") is None
    """)
    result = between(lib, "lib==1\ncalm==1", "lib==2\ncalm==2\nintruder==1")
    assert boundaries(result) == {"intruder": ("absent", "1")}
    assert (result.json["workaround"], result.json["uninstall"]) == ([], ["intruder"])
    (draft,) = tomllib.loads(result.json["draft"])["bugs"].values()
    assert draft["when"] == ["intruder==1"]


@pytest.mark.slow
def test_a_package_that_only_the_good_list_has(lib):
    lib.tests("def test_calm():\n    import calm\n")
    result = between(lib, "lib==1\ncalm==1", "lib==2")
    assert boundaries(result) == {"calm": ("1", "absent")}
    assert (result.json["workaround"], result.json["draft"]) == (["calm==1"], "")
    assert "the lack of calm broke it" in result.err


@pytest.mark.slow
def test_the_workaround_keeps_to_what_packages_require(lib, index):
    index.add("app", "1", requires=["lib"])
    index.add("app", "2", requires=["lib>=3", "calm"])
    result = between(lib, "app==1\nlib==1", "app==2\nlib==4\ncalm==2")
    assert boundaries(result) == {"lib": ("2", "3")}
    assert sorted(result.json["workaround"]) == ["app==1", "lib==2"]


def test_a_list_that_breaks_a_requirement_is_searched_as_it_is(lib, index):
    index.add("app", "1", requires=["lib<2"])
    result = between(lib, "app==1\nlib==1", "app==1\nlib==4")
    assert boundaries(result) == {"lib": ("2", "3")}
    assert "forced" in result.err


@pytest.mark.parametrize(
    ("good", "bad", "reason"),
    [
        ("lib==4", "lib==1", "Swap --good-freeze and --bad-freeze"),
        ("lib==1", "lib==2", "both ends pass"),
        ("lib==4", "lib==4", "the same versions"),
        ("lib==9", "lib==4", "good.txt cannot be installed here"),
    ],
)
def test_lists_that_are_not_as_claimed_get_no_answer(lib, good, bad, reason):
    lib.matrix('deps = ["lib"]')
    assert reason in between(lib, good, bad, code=3).json["message"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (BOTH, "good.txt"),
        ((*BOTH, "--package", "lib"), "different searches"),
        ((*BOTH, "--python", "new"), "--python"),
        (("--python", "3.11"), "goes with --good-freeze"),
        (("--bad-freeze", "bad.txt"), "2 could be meant"),
    ],
)
def test_bad_input_is_named(lib, arguments, reason):
    assert reason in lib.cli("bisect", *arguments, code=2).err
