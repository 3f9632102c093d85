"""The manual's examples are accepted, its links lead somewhere, and its reference is whole."""

import logging
import re
import shlex
import signal
import tomllib
import typing
from pathlib import Path

import msgspec
import pytest

from compatmatrix import testing
from compatmatrix.cli.main import COMMANDS, main
from compatmatrix.config import models
from compatmatrix.config.load import load_config
from compatmatrix.results import record

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
EXAMPLES = [
    pytest.param(text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(FENCED.findall(page.read_text("utf-8")))
    if language == "toml"
]


@pytest.mark.parametrize("text", EXAMPLES)
def test_a_toml_example_is_accepted(text, tmp_path):
    keys = set(tomllib.loads(text))
    if keys in ({"tool"}, {"project"}):  # This is a part of a pyproject.toml.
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
    """Return the anchors that GitHub derives from the page's headings."""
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


def test_the_readme_lists_every_page():
    manual = prose(ROOT / "README.md").partition("## Manual")[2]
    pages = [f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")]
    assert [page for page in pages if f"({page})" not in manual] == []


def code_words(page_name):
    """Return the words that a page sets in backticks."""
    spans = re.findall(r"`([^`]+)`", prose(ROOT / "docs" / page_name))
    return set(re.findall(r"[\w-]+", " ".join(spans)))


@pytest.mark.parametrize(
    ("page_name", "model"),
    [
        ("matrix-file.md", models.MatrixFile),
        ("matrix-file.md", models.Matrix),
        ("matrix-file.md", models.AxisTable),
        ("matrix-file.md", models.Rule),
        ("matrix-file.md", models.Package),
        ("known-bugs-file.md", models.Bug),
        ("results.md", record.Run),
        ("results.md", record.CellResult),
        ("results.md", record.TestResult),
        ("results.md", record.Failure),
        ("results.md", record.Shard),
    ],
)
def test_the_reference_names_every_key(page_name, model):
    keys = {field.encode_name for field in msgspec.structs.fields(model)}
    assert keys - code_words(page_name) == set()


@pytest.mark.parametrize("choices", [record.Outcome, record.Status, record.RunStatus])
def test_the_reference_names_every_status_and_outcome(choices):
    assert set(typing.get_args(choices)) - code_words("results.md") == set()


def test_the_reference_names_every_decorator():
    assert set(testing.__all__) - code_words("decorators.md") == set()


@pytest.fixture
def options_by_command(capsys, monkeypatch):
    """Return the options in the usage of each command, such as "run" and "bugs audit"."""
    # The command line would otherwise leave its handlers in this process.
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logging.getLogger("compatmatrix"), "handlers", [])
    found = {}
    waiting = list(COMMANDS)
    while waiting:
        command = waiting.pop()
        with pytest.raises(SystemExit):
            main([*command.split(), "--help"])
        text = capsys.readouterr().out
        if subcommands := re.search(r"\{([a-z,]+)\}\s+\.\.\.", text):
            waiting += [f"{command} {name}" for name in subcommands[1].split(",")]
            continue
        found[command] = set()
        for spellings in re.findall(r"(?m)^  (-\S+(?: \S+)*)", text):
            found[command].update(OPTION.findall(spellings))
    return found


def test_the_reference_names_every_command_and_option(options_by_command):
    text = prose(ROOT / "docs" / "commands.md")
    assert [command for command in options_by_command if f"`{command}" not in text] == []
    options = set().union(*options_by_command.values()) - {"-h"}
    assert options - code_words("commands.md") == set()


def command_examples():
    """Yield the words after `compatmatrix` in each example, up to pytest's arguments or a pipe."""
    for page in PAGES:
        for _, text in FENCED.findall(page.read_text("utf-8")):
            for line in re.findall(r"(?m)^(?:\$ )?compatmatrix ([a-z].*)", text):
                ours = re.split(r" -- | \| ", line)[0]
                yield shlex.split(ours, comments=True)


def test_command_examples_use_options_that_exist(options_by_command):
    examples = list(command_examples())
    assert examples
    for words in examples:
        command = words[0] if words[0] in options_by_command else " ".join(words[:2])
        used = {word for word in words if OPTION.fullmatch(word)}
        assert used <= options_by_command[command], words
