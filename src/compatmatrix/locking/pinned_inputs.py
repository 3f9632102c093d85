"""A lock's lines as input for uv, such that none of its settings can put another version in."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from compatmatrix.indexes.index_options import IndexTable
from compatmatrix.indexes.uv import Uv
from compatmatrix.locking.own_packages import refuse_overrides, write_index_sources
from compatmatrix.plan.naming import requirement_name


class PinnedInputs(msgspec.Struct, frozen=True):
    files: list[Path]
    options: list[str]


def pinned_inputs(
    uv: Uv, lines: Sequence[str], indexes: dict[str, IndexTable], folder: Path
) -> PinnedInputs:
    """Write the files in `folder`. `indexes` has the packages whose source names an index."""
    # `==1.0` would also take 1.0+cpu, and prefer it.
    exact = {requirement_name(line): re.sub(r"^([\w.-]+)==", r"\1===", line) for line in lines}
    requirements = folder / "requirements.txt"
    requirements.write_text("\n".join(exact.values()), encoding="utf-8")
    files = [requirements]
    indexes = {name: index for name, index in indexes.items() if name in exact}
    if indexes:
        files.append(write_index_sources(indexes, folder))

    settings = uv.index
    options = []
    if overridden := sorted(settings.overridden & exact.keys()):
        refuse_overrides(indexes, overridden)
        overrides = folder / "overrides.txt"
        overrides.write_text("\n".join(exact[name] for name in overridden), encoding="utf-8")
        options.append(f"--overrides={overrides.as_uri()}")
    # A cut-off had its say when the lock was made. It still holds for what a build requires.
    index_has_cut_off = any(index.cut_off for index in settings.indexes)
    if settings.cut_off or settings.package_cut_offs or index_has_cut_off:
        options += [f"--exclude-newer-package={name}=false" for name in exact]
    return PinnedInputs(files, options)
