"""Resolving: which versions a cell gets, what its lock holds, and when that changes."""

import shutil

import pytest

from compatmatrix.locking.lockfile import parse_lock


def locks(project):
    paths = [p for p in project.root.glob("locks/*/*/*") if p.suffix != ".json"]
    return {path.stem: parse_lock(path.read_text(), str(path)) for path in paths}


def pins(project, name):
    return {stem: lock.pins.get(name) for stem, lock in locks(project).items()}


def test_each_kind_of_axis_value(project, index):
    for version in ["2.1.0", "2.1.3", "2.10.0", "3.0.0", "4.0.0rc1"]:
        index.add("lib", version)
    index.add("lib", "2.1.4", yanked=True)
    index.add("lib", "3.1.0", python=">=3.99")
    index.add("user", "1.0", requires=["lib"])
    project.matrix("""
        deps = ["user"]
        axes.lib = ["2.1", "2.1.0", "2.1.4", "<3", "latest", "pre", "none"]
    """)
    project.cli("lock", code=0)
    assert pins(project, "lib") == {
        "m-lib2.1": "2.1.3",
        "m-lib2.1.0": "2.1.0",
        "m-lib2.1.4": "2.1.4",
        "m-lib_lt3": "2.10.0",
        "m-lib_latest": "3.0.0",
        "m-lib_pre": "4.0.0rc1",
        "m-lib_none": None,
    }
    for path in project.root.glob("locks/*/*/*"):
        assert "127.0.0.1" not in path.read_text() and str(project.root) not in path.read_text()


@pytest.fixture
def clash(project, index):
    """`app` needs the old `lib`."""
    index.add("lib", "1.0.0")
    index.add("lib", "2.0.0", uploaded="2021-03-04")
    index.add("app", "1.0.0", requires=["lib<2"])
    project.tests()


def test_a_conflict_names_the_requirements(project, clash):
    project.matrix('deps = ["app"]\naxes.lib = ["1.0.0", "latest"]')
    cell = project.run(code=1).json["cells"][1]
    assert (cell["status"], cell["stage"]) == ("conflict", "resolve")
    assert cell["message"] == (
        "the cell asks for lib==2.0.0 and app, but all versions of app depend on lib<2"
    )
    project.cli("lock", code=1)
    project.matrix('conflicts = "allow"\ndeps = ["app"]\naxes.lib = ["1.0.0", "latest"]')
    project.run("--locked", code=0)
    project.run("latest", code=3)


def test_force_overrides_a_package_and_is_labelled(project, clash):
    project.matrix("""
        deps = ["app"]
        axes.lib = ["2.0.0"]
        rules = [{ when = "lib>=2", force = "lib" }]
    """)
    result = project.run(code=0)
    assert result.cell["forced"] == ["lib==2.0.0"]
    assert "forced lib==2.0.0" in result.err


def test_force_never_overrides_the_label(project, clash):
    project.matrix('axes.lib = ["2.0.0"]\nrules = [{ when = "lib", force = "lib==1.0.0" }]')
    assert project.run(code=1).cell["status"] == "conflict"


def test_a_cut_off_one_day_early_says_when_the_release_came(project, clash):
    project.matrix('as-of = 2021-03-03\naxes.lib = ["2.0.0"]')
    assert "lib 2.0.0 was uploaded on 2021-03-04" in project.run(code=1).cell["message"]
    project.matrix('as-of = "2021-03-04"\naxes.lib = ["2.0.0"]')
    project.cli("lock", code=0, env={"TZ": "Asia/Tokyo"})


def test_moving_the_cut_off_moves_the_pins(project, clash):
    for date, version in [("2021-01-01", "1.0.0"), ("2022-01-01", "2.0.0")]:
        project.matrix(f'as-of = {date}\ndeps = ["lib"]')
        project.cli("lock", code=0)
        assert pins(project, "lib") == {"m": version}


def test_as_of_release_is_a_week_after_the_axis(project, index):
    index.add("app", "1.0.0", requires=["lib"], uploaded="2020-01-01")
    index.add("lib", "1.0.0", uploaded="2020-01-08")
    index.add("lib", "2.0.0", uploaded="2020-01-09")
    project.matrix('as-of = "release"\naxes.app = ["1"]')
    project.cli("lock", code=0)
    assert (locks(project)["m-app1"].as_of, pins(project, "lib")) == (
        "2020-01-08",
        {"m-app1": "1.0.0"},
    )


def test_a_short_name_installs_its_distribution_and_keeps_the_twin_out(project, index):
    index.add("big", "1.0.0")
    index.add("big-cpu", "1.0.0")
    index.add("addon", "1.0.0", requires=["big"])
    project.matrix("""
        deps = ["addon"]
        axes.Big = ["1.0.0"]
        [packages]
        big = { dist = ["nothing; sys_platform == 'plan9'", "big-cpu"], provides = "big" }
    """)
    project.tests("""
        from compatmatrix.testing import cell
        def test_it(): assert cell.version("big") == "1.0.0" and "big" not in cell.packages
    """)
    assert project.run("--where", "big-cpu==1.0.0", code=0).cell["packages"]["big-cpu"] == "1.0.0"


def test_what_others_ask_of_a_provided_name_is_held_against_its_provider(project, index):
    for version in ("1.0.0", "2.0.0", "3.0.0"):
        index.add("big-cpu", version)
    for version in ("1.0.0", "2.0.0"):
        index.add("addon", version, requires=[f"big=={version}"])
    project.matrix("""
        deps = ["addon"]
        axes.big = ["1", "2", "3"]
        [packages]
        big = { dist = "big-cpu", provides = "big" }
    """)
    project.cli("lock", code=1)
    assert pins(project, "addon") == {"m-big1": "1.0.0", "m-big2": "2.0.0", "m-big3": None}
    assert set(pins(project, "big").values()) == {None}
    assert "here big is big-cpu==3.0.0" in locks(project)["m-big3"].conflict


def test_pins_are_kept_when_a_second_index_has_them_undated(project, index, tmp_path):
    index.add("other", "1.0.0")
    for name, requires in (("lib", ["deep"]), ("deep", [])):
        index.add(name, "1.0.0", requires=requires)
        wheel = index.add(name, "2.0.0", requires=requires)
        project.write(f"../copy/{name}/index.html", f'<a href="{wheel.as_uri()}">{wheel.name}</a>')
    extra = f'as-of = 2021-01-01\nextra-index-urls = "{(tmp_path / "copy").as_uri()}"\n'
    for deps in ('["lib"]', '["lib", "other"]', '["lib==2.0.0"]', '["lib<2"]'):
        project.matrix(f"{extra}deps = {deps}")
        project.cli("lock", code=0)
        assert pins(project, "lib") == {"m": "1.0.0" if "<" in deps else "2.0.0"}
        assert pins(project, "deep") == {"m": "2.0.0"}


def test_an_unknown_package_is_an_error_and_never_an_allowed_conflict(project):
    project.matrix('conflicts = "allow"\naxes.nosuch = ["1.0.0"]')
    project.tests()
    assert "no package named nosuch" in project.run(code=3).cell["message"]


def test_locked_refuses_a_missing_stale_or_edited_lock(project, clash):
    project.matrix('deps = ["-r a.txt"]\naxes.lib = ["1.0.0"]')
    project.write("a.txt", "-r more/b.txt")
    project.write("more/b.txt", "# nothing yet")
    project.run("--locked", code=2)
    assert not (project.root / "locks").exists()
    project.cli("lock", code=0)
    project.cli("lock", "--check", code=0)
    project.write("more/b.txt", "app==1.0.0")
    project.cli("lock", "--check", code=2)
    assert project.run(code=0).cell["packages"]["app"] == "1.0.0"
    (path,) = project.root.glob("locks/*/*/*.txt")
    path.write_text(path.read_text().replace("lib==1.0.0", "lib==2.0.0"))
    project.run("--locked", code=2)


def test_upgrade_moves_only_what_is_named_and_calls_out_a_break(project, index):
    for name in ("app", "lib", "other"):
        index.add(name, "1.0.0")
    project.matrix('deps = ["lib", "other"]\naxes.app = ["latest"]')
    project.cli("lock", code=0)
    index.add("lib", "2.0.0")
    index.add("other", "2.0.0")
    assert "0 changed" in project.cli("lock", code=0).out
    assert "m-app_latest: lib 1.0.0 -> 2.0.0\n" in project.cli("lock", "--upgrade", "lib").out
    assert "did you mean 'other'" in project.cli("lock", "--upgrade", "othr", code=2).err
    index.add("app", "2.0.0", requires=["lib>5"])
    assert "no longer resolves" in project.cli("lock", "--upgrade", code=1).out


@pytest.mark.slow
def test_ranges_are_locked_and_a_locked_run_needs_no_index(project, index):
    for version in ["0.9", "1.0", "1.0.1", "1.1", "2.0", "2.1rc1"]:
        index.add("lib", version)
    index.add("lib", "1.1.1", yanked=True)
    project.matrix('axes.lib = { range = ">=1", pick = "each-minor" }')
    project.tests()
    assert list(project.run(code=0).statuses) == ["m-lib1.0.1", "m-lib1.1", "m-lib2.0"]
    index.add("lib", "2.2")
    project.cli("cache", "clean", "--envs", code=0)
    index.requests.clear()
    assert len(project.run("--locked", "--no-cache", code=0).statuses) == 3
    assert index.requests == []
    assert "+2.2" in project.cli("lock", "--upgrade", code=0).out


def test_a_rule_sees_the_release_behind_latest(project, clash):
    project.matrix('axes.lib = ["1", "latest"]\nrules = [{ when = "lib>=2", exclude = true }]')
    assert project.cli("list", code=0).out == "m-lib1\n"


def test_pairwise_and_extremes_keep_to_what_resolves(project, index):
    for major in "123":
        index.add("a", f"{major}.0.0", requires=[f"b<={major}"])
        index.add("b", f"{major}.0.0")
        index.add("c", f"{major}.0.0", tag="cp27-none-any" if major == "3" else "py3-none-any")
    project.matrix(
        'strategy = "pairwise"\n' + "".join(f'axes.{n} = {{ range = ">=1" }}\n' for n in "abc")
    )
    impossible = project.cli("lock", "--json", code=0).json["coverage"]["m"]["impossible"]
    assert {"a": "1.0.0", "b": "2.0.0"} in impossible and len(impossible) == 3 + 6
    index.requests.clear()
    rows = [cell["axes"] for cell in project.cli("list", "--json").json["cells"]]
    assert index.requests == []
    assert {(r["a"][0], r["b"][0]) for r in rows} == {
        (a, b) for a in "123" for b in "123" if b <= a
    }
    extremes = project.cli("list", "--strategy", "extremes").out.split()
    assert extremes == ["m-a1.0.0-b1.0.0-c1.0.0", "m-a3.0.0-b3.0.0-c2.0.0"]
    project.cli("lock", "--check", "--strategy", "extremes", code=2)


def test_a_platform_without_locks_starts_from_another(project, index):
    index.add("lib", "1.0.0")
    project.matrix('deps = ["lib"]')
    project.cli("lock", code=0)
    (folder,) = project.root.glob("locks/m/*")
    text = (folder / "m.txt").read_text().replace(folder.name, "plan9-mips")
    project.write("locks/m/plan9-mips/m.txt", text + "only-there==1.0\n")
    shutil.rmtree(folder)
    index.add("lib", "2.0.0")
    assert "m: from plan9-mips: only-there 1.0 -> absent\n" in project.cli("lock", code=0).out


def test_locks_of_cells_that_are_gone_are_removed(project, clash):
    for version in ("1.0.0", "2.0.0"):
        project.matrix(f'axes.lib = ["{version}"]')
        project.cli("lock", code=0)
    assert list(locks(project)) == ["m-lib2.0.0"]


def test_hashes_are_locked_and_enforced(project, clash, index):
    project.matrix('hashes = true\naxes.lib = ["1.0.0"]')
    project.cli("lock", code=0)
    assert locks(project)["m-lib1.0.0"].hashes["lib"][0].startswith("sha256:")
    index.add("lib", "1.0.0", "tampered = True")
    shutil.rmtree(project.env["UV_CACHE_DIR"])
    assert "hash mismatch" in project.run("--locked", code=3).cell["message"].lower()


@pytest.mark.parametrize("source", ["pip variable", "pip file", "uv file", "matrix", "find-links"])
def test_index_settings_are_honoured(project, index, session_folder, source):
    index.add("lib", "1.0.0")
    env = {"UV_DEFAULT_INDEX": "", "UV_NO_CONFIG": "", "UV_OVERRIDE": "absent.txt"}
    lines = 'deps = ["lib"]\n'
    if source == "pip variable":
        env["PIP_INDEX_URL"] = index.url
    elif source == "pip file":
        env["PIP_CONFIG_FILE"] = str(
            project.write("pip.conf", f"[global]\nindex-url = {index.url}")
        )
    elif source == "uv file":
        project.write("uv.toml", f'index-url = "{index.url}"')
    elif source == "matrix":
        lines += f'index-url = "{index.url}"'
    else:
        shutil.copytree(index.folder, project.root / "my wheels, é")
        lines += f"no-index = true\nfind-links = ['my wheels, é', '{session_folder / 'wheels'}']"
    project.matrix(lines)
    project.tests("def test_it(): import lib")
    project.run(code=0, env=env)
