"""The map as one HTML file, with the report's style and its handling of the address."""

import re
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from compatmatrix.errors import UsageError
from compatmatrix.reports.html.assets import embedded_json, policy_hash, source

from .data import WORDS, Map

HERE = Path(__file__).parent
# A file may use what an earlier one defines, as soon as it is read.
_REPORT_SCRIPTS = ("elements", "address", "buttons")
_SCRIPTS = ("records", "search", "ranges", "models", "causes", "releases", "main")
_REPORT_STYLES = ("base", "header", "lists")
_DATA = re.compile(r'<script id="data" type="application/json">(.*?)</script>', re.DOTALL)


def page(the_map):
    styles = [source("style", f"{name}.css") for name in _REPORT_STYLES]
    style = "\n".join([*styles, _own("map.css")])
    scripts = [source("script", f"{name}.js") for name in _REPORT_SCRIPTS]
    script = "\n".join(['"use strict";', *scripts, *(_own(f"script/{n}.js") for n in _SCRIPTS)])
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_own("map.html")).render(
        map=the_map,
        words=WORDS,
        unexplained=the_map.count_unexplained(),
        style=Markup(style),
        script=Markup(script),
        style_hash=policy_hash(style),
        script_hash=policy_hash(script),
        data=embedded_json(the_map),
    )


def read_page(path):
    """Return the map that a page holds."""
    try:
        found = _DATA.search(path.read_text(encoding="utf-8"))
        return msgspec.json.decode(found[1] if found else "", type=Map)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise UsageError(f"{path} is not a page that publish_map.py wrote: {error}") from None


def _own(name):
    return (HERE / name).read_text(encoding="utf-8")
