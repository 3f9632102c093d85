"""The manual's TOML is what the reader accepts, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

from compatmatrix.config.load import load_config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
EXAMPLES = [
    pytest.param(text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(FENCED.findall(page.read_text("utf-8")))
    if language == "toml"
]


@pytest.mark.parametrize("text", EXAMPLES)
def test_a_toml_example_is_accepted(text, tmp_path):
    keys = set(tomllib.loads(text))
    if keys == {"tool"}:  # Another tool's settings.
        assert "compatmatrix" not in text
        return
    (tmp_path / "tests").mkdir()
    (tmp_path / "requirements.txt").touch()
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\n')
    if keys == {"bugs"}:
        (tmp_path / "known-bugs.toml").write_text(text, "utf-8")
        text = ""
    if "matrix" not in keys:
        text += '\n[matrix.m]\ntests = ["tests"]\n'
    (tmp_path / "compatmatrix.toml").write_text(text, "utf-8")
    config = load_config(tmp_path / "compatmatrix.toml")
    assert config.bugs if keys == {"bugs"} else config.matrices


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub derives them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
