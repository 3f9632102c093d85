"""An sdist is unpacked inside its own folder, whatever it holds."""

import io
import os
import tarfile
import zipfile

import pytest

from compatmatrix.downstream import sdists
from compatmatrix.errors import NoVerdictError


def write_tar(folder, *entries):
    """Each entry is a name and its content, or a name, a tar type and a link's target."""
    path = folder / "app-1.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, *rest in entries:
            info = tarfile.TarInfo(name)
            content = b""
            if len(rest) == 1:
                content = rest[0]
                info.size = len(content)
                info.mode = 0o4555 if name.endswith(".sh") else 0o444
            else:
                info.type, info.linkname = rest
            archive.addfile(info, io.BytesIO(content))
    return path


def test_links_become_copies_and_none_leads_outside(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "mine").write_text("mine")
    sdist = write_tar(
        tmp_path,
        ("app-1/README", b"hello"),
        ("app-1/run.sh", b""),
        ("app-1/docs/index", tarfile.SYMTYPE, "../README"),
        ("app-1/hard", tarfile.LNKTYPE, "app-1/README"),
        ("app-1/out", tarfile.SYMTYPE, str(outside)),
        ("app-1/out/mine", b"theirs"),
        ("app-1/read", tarfile.LNKTYPE, str(outside / "mine")),
        ("app-1/loop", tarfile.SYMTYPE, "loop"),
        ("app-1/pipe", tarfile.FIFOTYPE, ""),
    )
    root = sdists.unpack(sdist, tmp_path / "into")
    files = [path for path in root.rglob("*") if not path.is_dir()]
    assert {path.relative_to(root).as_posix(): path.read_text() for path in files} == {
        "README": "hello",
        "run.sh": "",
        "docs/index": "hello",
        "hard": "hello",
        "out/mine": "theirs",
    }
    assert not any(path.is_symlink() for path in root.rglob("*"))
    assert (outside / "mine").read_text() == "mine"
    if os.name == "posix":
        assert (root / "run.sh").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize("name", ["../out", "app/../../out", "{tmp}/out", "..\\out", "C:out"])
@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_a_name_that_leads_outside_is_refused(name, kind, tmp_path):
    name = name.format(tmp=tmp_path)
    sdist = write_tar(tmp_path, (name, b"x"))
    if kind == "zip":
        sdist = tmp_path / "app-1.zip"
        with zipfile.ZipFile(sdist, "w") as archive:
            archive.writestr(name, "x")
    with pytest.raises(NoVerdictError, match="would land outside"):
        sdists.unpack(sdist, tmp_path / "into")
    assert not (tmp_path / "out").exists()


def test_a_zip_without_a_top_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "app-1.zip", "w") as archive:
        archive.writestr("setup.py", "pass")
        archive.writestr("tests/", "")
    root = sdists.unpack(tmp_path / "app-1.zip", tmp_path / "into")
    assert sorted(os.listdir(root)) == ["setup.py", "tests"]


def test_copies_of_a_link_count_towards_the_size(tmp_path, monkeypatch):
    monkeypatch.setattr(sdists, "MAX_BYTES", 15)
    sdist = write_tar(tmp_path, ("a", b"0123456789"), ("b", tarfile.SYMTYPE, "a"))
    with pytest.raises(NoVerdictError, match="holds more than"):
        sdists.unpack(sdist, tmp_path / "into")


@pytest.mark.parametrize("kept", [0, 10, 500])
def test_a_damaged_sdist_is_named(kept, tmp_path):
    sdist = write_tar(tmp_path, ("a", bytes(range(256)) * 3000))
    sdist.write_bytes(sdist.read_bytes()[:kept])
    with pytest.raises(NoVerdictError, match=r"app-1\.tar\.gz cannot be unpacked"):
        sdists.unpack(sdist, tmp_path / "into")
