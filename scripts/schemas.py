"""Writes docs/schemas/ from the models. Run it after changing one: python scripts/schemas.py"""

import json
import types
import typing
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from compatmatrix.check.answer import Checked
from compatmatrix.config.models import MatrixFile, RegistryFile
from compatmatrix.config.shapes import REST
from compatmatrix.diagnose.bisect.answer import Answer
from compatmatrix.diagnose.bounds.answer import Bounds
from compatmatrix.downstream.answer import Downstream
from compatmatrix.history.diff import Diff
from compatmatrix.jobs.bugs_audit import AuditResult
from compatmatrix.jobs.bugs_check import BugCheck
from compatmatrix.jobs.bugs_list import BugList
from compatmatrix.jobs.bugs_suggest import Drafts
from compatmatrix.jobs.cache import CacheState
from compatmatrix.jobs.coverage import Coverage
from compatmatrix.jobs.env import LastingEnvironment
from compatmatrix.jobs.error_document import ErrorDocument
from compatmatrix.jobs.exec import Executed
from compatmatrix.jobs.export import Exported
from compatmatrix.jobs.export_github import GitHubExport
from compatmatrix.jobs.init import Initialised
from compatmatrix.jobs.list import CellList
from compatmatrix.jobs.lock import LockResult
from compatmatrix.jobs.report import Report
from compatmatrix.jobs.repro import Repro
from compatmatrix.jobs.show import ShownRun
from compatmatrix.jobs.watch.interface import Watched
from compatmatrix.results.record import Run

FOLDER = Path(__file__).parent.parent / "docs" / "schemas"
PLAIN = {str: "string", bool: "boolean", int: "integer", float: "number"}

DOCUMENTS = {
    "bisect": Answer,
    "bounds": Bounds,
    "bugs audit": AuditResult,
    "bugs check": BugCheck,
    "bugs list": BugList,
    "bugs suggest": Drafts,
    "cache": CacheState,
    "check": Checked,
    "coverage": Coverage,
    "diff": Diff,
    "downstream": Downstream,
    "env": LastingEnvironment,
    "exec": Executed,
    "export": Exported,
    "export github": GitHubExport,
    "init": Initialised,
    "list": CellList,
    "lock": LockResult,
    "report": Report,
    "repro": Repro,
    "show": ShownRun,
    "watch": Watched,
}
"""What each command prints with --json. `run` and `merge` print a run."""

Schema = dict[str, Any]


def documents() -> dict[str, str]:
    schemas = {
        "matrix": ("A compatmatrix matrix file", _of_file(MatrixFile)),
        "known-bugs": ("A compatmatrix registry of known bugs", _of_file(RegistryFile)),
        "results": ("A compatmatrix run, as `run --json` prints it", msgspec.json.schema(Run)),
        "error": ("What --json prints for an error", msgspec.json.schema(ErrorDocument)),
    }
    for command, document in DOCUMENTS.items():
        title = f"What `compatmatrix {command} --json` prints"
        schemas[command.replace(" ", "-")] = title, msgspec.json.schema(document)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | {"title": title} | schema, indent=2) + "\n"
        for name, (title, schema) in schemas.items()
    }


def _of_file(model: type) -> Schema:
    definitions: Schema = {}
    return _of_hint(model, definitions) | {"$defs": definitions}


def _of_hint(hint: Any, definitions: Schema) -> Schema:
    """Follows `config.shapes`, which takes more than msgspec would: one item for a list, say."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _of_hint(arguments[0], definitions)
    if origin in (types.UnionType, typing.Union):
        options = [_of_hint(a, definitions) for a in arguments if a is not types.NoneType]
        return {"anyOf": options} if len(options) > 1 else options[0]
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        item = _of_hint(arguments[0], definitions)
        return {"anyOf": [{"type": "array", "items": item}, item]}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of_hint(arguments[1], definitions)}
    if hint in PLAIN:
        return {"type": PLAIN[hint]}
    definitions[hint.__name__] = _of_model(hint, definitions)
    return {"$ref": f"#/$defs/{hint.__name__}"}


def _of_model(model: Any, definitions: Schema) -> Schema:
    fields = msgspec.structs.fields(model)
    properties = {field.encode_name: _of_hint(field.type, definitions) for field in fields}
    for field in fields:
        if field.default and isinstance(field.default, str):
            properties[field.encode_name]["default"] = field.default
    rest = properties.pop(REST, {}).get("additionalProperties", False)
    required = [field.encode_name for field in fields if field.required]
    schema = {"type": "object", "properties": properties, "additionalProperties": rest}
    return schema | ({"required": required} if required else {})


if __name__ == "__main__":
    for name, text in documents().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
