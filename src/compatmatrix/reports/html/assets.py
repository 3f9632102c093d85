"""What goes inside a page that loads nothing: its style, its script and its data."""

import base64
import hashlib
from importlib import resources

from markupsafe import Markup

from compatmatrix.reports.text import json_line


def source(*path: str) -> str:
    """Return the text of a file of this folder."""
    return resources.files(__package__).joinpath(*path).read_text(encoding="utf-8")


def policy_hash(text: str) -> str:
    """Return the digest by which a page's content security policy allows a script or style."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def embedded_json(value: object) -> Markup:
    """Return JSON for a script element. With no "<" left, nothing in it can end that element."""
    return Markup(json_line(value).decode().replace("<", r"\u003c"))
