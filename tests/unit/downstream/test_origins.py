"""The ways to name a dependent."""

import pytest

from compatmatrix.downstream.origins import OnDisk, Published, Repository, read_origin, shown
from compatmatrix.errors import UsageError

SERVER = "https://git.example.com"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "plugin").mkdir()
    (tmp_path / "app-1.0.tar.gz").touch()
    (tmp_path / "app-1.0-py3-none-any.whl").touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Flask_Login", Published("flask-login")),
        ("Jinja2 == 2.11.3", Published("jinja2", "==2.11.3")),
        ("app[Async]<3", Published("app", "<3", ("async",))),
        (f"{SERVER}/me/app", Repository("app", f"{SERVER}/me/app")),
        (f"git+{SERVER}/app.git@fix/it", Repository("app", f"{SERVER}/app.git", "fix/it")),
        (f"app @ git+{SERVER}/x#subdirectory=a/b", Repository("x", f"{SERVER}/x", "", "a/b")),
        ("git@example.com:me/app.git@v1", Repository("app", "git@example.com:me/app.git", "v1")),
        ("git+ssh://git@example.com/app", Repository("app", "ssh://git@example.com/app")),
        ("git+file:///code/app/", Repository("app", "file:///code/app/")),
    ],
)
def test_names_and_addresses(given, expected):
    assert read_origin(given) == expected


@pytest.mark.parametrize("given", ["plugin", "./plugin/", "app-1.0.tar.gz"])
def test_what_is_on_disk_wins_over_a_namesake(given, tmp_path):
    path = (tmp_path / given).resolve()
    assert read_origin(given) == OnDisk(path.name, path)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("../absent", "does not exist"),
        ("absent-1.0.tar.gz", "does not exist"),
        ("app-1.0-py3-none-any.whl", "neither a folder nor an sdist"),
        ("", "names no project"),
        ("jinja2=2", "names no project"),
        ("jinja2; os_name == 'nt'", "names no project"),
        ("hg+https://me:hunter22@example.com/app", "names no project"),
        (f"{SERVER}/app-1.0.tar.gz", "names no project"),
        (f"{SERVER}/app@--force", "names no project"),
        (SERVER, "names no project"),
    ],
)
def test_a_mistake_is_named(given, complaint):
    with pytest.raises(UsageError, match=complaint) as raised:
        read_origin(given)
    assert "hunter22" not in str(raised.value)


def test_a_login_is_not_shown():
    assert shown("git+https://me:hunter22@git.example.com/app@v1") == f"git+{SERVER}/app@v1"
