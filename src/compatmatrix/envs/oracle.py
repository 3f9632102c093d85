"""Answers a strategy's questions about which cells can exist, from the resolver and the index."""

import datetime
import os
import sys
import time
from pathlib import Path

from packaging.specifiers import SpecifierSet

from compatmatrix.config import values
from compatmatrix.config.requirements import PLACE_OPTIONS
from compatmatrix.envs.resolver import lock_inputs, resolve
from compatmatrix.envs.tools import IndexOptions, Tools
from compatmatrix.errors import PackageError
from compatmatrix.files import digest, write_whole
from compatmatrix.plan.cells import Needs
from compatmatrix.plan.constraints import Answer

_QUIET_SECONDS = 10


class Oracle:
    def __init__(self, tools: Tools, options: IndexOptions, doing: str) -> None:
        self._tools, self._options, self._doing = tools, options, doing
        self._answers: dict[Needs, Answer] = {}
        self._conflicts: dict[Needs, str] = {}
        self._spoke = time.monotonic()
        self.fault = ""
        """Why the latest unknown answer was unknown."""

    def resolves(self, needs: Needs) -> Answer:
        if needs not in self._answers:
            note = self._note(needs)
            if note and note.is_file():
                os.utime(note)
                self._answers[needs] = Answer(note.read_text(encoding="ascii"))
            else:
                self._answers[needs] = answer = self._ask(needs)
                if note and answer is not Answer.UNKNOWN:
                    write_whole(note, answer.value)
            if time.monotonic() - self._spoke > _QUIET_SECONDS:
                self._spoke = time.monotonic()
                print(f"{self._doing}: {len(self._answers)} resolutions so far", file=sys.stderr)
        return self._answers[needs]

    def conflict_of(self, needs: Needs) -> str:
        """Return the resolver's sentence on why these needs clash, or the empty string."""
        if needs not in self._conflicts:
            note = self._note(needs)
            reason = note and note.with_suffix(".conflict")
            if reason and reason.is_file():
                os.utime(reason)
                self._conflicts[needs] = reason.read_text(encoding="utf-8")
            else:
                self._conflicts[needs] = resolve(self._tools, needs).conflict or ""
                if reason and self._conflicts[needs]:
                    write_whole(reason, self._conflicts[needs])
        return self._conflicts[needs]

    def has_file(self, dist: str, specifier: str, python: str) -> bool:
        def look() -> bool:
            wanted, releases = SpecifierSet(specifier), self._tools.releases(self._options).of(dist)
            return any(wanted.contains(r.version, True) and r.suits(python) for r in releases)

        return self._tools.once.get(("file", self._options, dist, specifier, python), look)

    def _ask(self, needs: Needs) -> Answer:
        try:
            return Answer.NO if self.conflict_of(needs) else Answer.YES
        except PackageError as error:
            # A release that fails to build says nothing of the others. A dead index does, and a
            # plan made without it would silently be a smaller one.
            self.fault = str(error)
            return Answer.UNKNOWN

    def _note(self, needs: Needs) -> Path | None:
        """Where an answer is kept, so that an interrupted or edited plan resumes. Only a cut-off in
        the past makes one last, and the month in its key lets a later yank be seen."""
        now = datetime.datetime.now(datetime.UTC)
        if needs.as_of in (None, values.RELEASE) or values.cut_off(needs.as_of or "") > now:
            return None
        own = self._tools.own_packages(needs)
        has_places = any(flag in PLACE_OPTIONS for flag, _ in needs.index_options)
        if any(want.url for want in needs.wants) or has_places or own.urls or own.unused:
            return None
        inputs = lock_inputs(self._tools, needs)
        index = self._tools.uv(needs.index_options).index.identity()
        key = digest(inputs, needs.provided, index, self._tools.platform, f"{now:%Y-%m}")
        return self._tools.cache / "resolutions" / key
