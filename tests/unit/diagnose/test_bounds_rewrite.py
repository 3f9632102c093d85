"""`bounds --write` changes a lower bound, and nothing else."""

import codecs
import os

import pytest

from compatmatrix.diagnose.bounds.declared import Declared, installed_extras
from compatmatrix.diagnose.bounds.rewrite import with_floor, write_requirements
from compatmatrix.machine import marker_values


@pytest.mark.parametrize(
    ("old", "version", "new"),
    [
        ("lib>=1.0", "1.6.2", "lib>=1.6.2"),
        ("Lib_2[a, b] >= 1.0 , <3", "1.6", "Lib_2[a, b] >= 1.6 , <3"),
        ("lib>1.0,!=1.0.5", "1.6", "lib>=1.6,!=1.0.5"),
        ("lib (<3,>=1)", "1.6", "lib (<3,>=1.6)"),
        ("lib>=1.0,>=1.0.1", "1.6", "lib>=1.0,>=1.6"),
        ("lib>=3.1; python_version>='3.1'", "3.2", "lib>=3.2; python_version>='3.1'"),
        ("lib>=1.0rc1", "2.1.0+cpu", "lib>=2.1.0"),
        ("lib~=1.4", "1.6.0", "lib~=1.6"),
        ("lib~=1.4.0", "1.4.2", "lib~=1.4.2"),
        ("lib~=1.4", "1.6.2", "lib~=1.4,>=1.6.2"),
        ("lib~=1.4", "1.6.post1", "lib~=1.4,>=1.6.post1"),
        ("lib==1.*", "1.6", "lib==1.*,>=1.6"),
        ("lib", "1.6", "lib>=1.6"),
        ("lib[a] ; os_name != 'nt'", "1.6", "lib[a]>=1.6 ; os_name != 'nt'"),
        ("lib <3, !=2.0", "1.6", "lib >=1.6, <3, !=2.0"),
        ("lib (<3)", "1.6", "lib (>=1.6,<3)"),
    ],
)
def test_only_the_floor_moves(old, version, new):
    assert with_floor(Declared(old), version) == new


PYPROJECT = """\
# lib>=1.0 is the oldest that we support
[[tool.a]]
lib = "lib>=1.0"
[build-system]
requires = ["lib>=1.0", "bare"]
[project]
dependencies   = [
\t"glib>=1.0",
\t'lib>=1.0' ,  # why: café
\t"bare; python_version >= \\"3\\"",
]
[[tool.a]]
[project.optional-dependencies]
Fast_IO = ['''lib>=1.0''', "lib>=1.0.1"]"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_no_other_byte_of_the_file_changes(tmp_path, line_end, mark):
    def saved(text):
        return mark + text.replace("\n", line_end).encode()

    real = tmp_path / "real.toml"
    real.write_bytes(saved(PYPROJECT))
    real.chmod(0o640)
    mode = real.stat().st_mode
    os.symlink(real, tmp_path / "pyproject.toml")
    found = {
        Declared("lib>=1.0"): "lib>=2",
        Declared('bare; python_version >= "3"'): 'bare>=3; python_version >= "3"',
        Declared("lib>=1.0", "fast-io"): "lib>=4",
    }
    absent = {Declared("gone>=1"): "gone>=2", Declared("lib>=1.0", "slow"): "lib>=5"}
    assert write_requirements(tmp_path / "pyproject.toml", found | absent) == list(found)
    expected = PYPROJECT.replace("\t'lib>=1.0'", "\t'lib>=2'").replace("bare;", "bare>=3;")
    assert real.read_bytes() == saved(expected.replace("'''lib>=1.0", "'''lib>=4"))
    assert real.stat().st_mode == mode


def test_an_extra_takes_in_the_extras_that_it_names():
    declared = [
        Declared("mine[a]", "b"),
        Declared("Mine[B]", "all"),
        Declared("mine[old]; python_version < '3.9'", "all"),
        Declared("other[c]", "all"),
    ]
    assert installed_extras(declared, "mine", ["ALL"], marker_values("3.11")) == {"all", "a", "b"}
