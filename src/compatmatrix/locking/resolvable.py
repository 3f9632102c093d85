"""Answers a strategy's questions about which cells can exist, from the resolver and the index."""

import datetime
import logging
import os
import time
from pathlib import Path

from packaging.specifiers import SpecifierSet

from compatmatrix.config import values
from compatmatrix.config.requirements import PLACE_OPTIONS
from compatmatrix.errors import PackageError
from compatmatrix.files import digest, write_whole
from compatmatrix.indexes.index_options import IndexOptions
from compatmatrix.locking.resolver import Resolver
from compatmatrix.once import Once
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.constraints import Answer

_QUIET_SECONDS = 10
_log = logging.getLogger(__name__)


class ResolverChecks:
    def __init__(self, resolver: Resolver, cache: Path, options: IndexOptions, doing: str) -> None:
        self._resolver = resolver
        self._notes = cache / "resolutions"
        self._options = options
        self._doing = doing
        self._files = Once()
        self._answers: dict[EnvironmentSpec, Answer] = {}
        self._conflicts: dict[EnvironmentSpec, str] = {}
        self._spoke = time.monotonic()
        self.fault = ""
        """Why the latest unknown answer was unknown."""

    def resolves(self, spec: EnvironmentSpec) -> Answer:
        if spec not in self._answers:
            self._answers[spec] = self._recall_or_ask(spec)
            self._report_progress()
        return self._answers[spec]

    def conflict_of(self, spec: EnvironmentSpec) -> str:
        """Return the resolver's sentence on why these requirements clash, or the empty string."""
        if spec not in self._conflicts:
            note = self._note(spec)
            reason = note and note.with_suffix(".conflict")
            if reason and reason.is_file():
                os.utime(reason)
                self._conflicts[spec] = reason.read_text(encoding="utf-8")
            else:
                self._conflicts[spec] = self._resolver.resolve(spec).conflict or ""
                if reason and self._conflicts[spec]:
                    write_whole(reason, self._conflicts[spec])
        return self._conflicts[spec]

    def has_file(self, dist: str, specifier: str, python: str) -> bool:
        def look() -> bool:
            wanted = SpecifierSet(specifier)
            releases = self._resolver.releases(self._options).of(dist)
            return any(
                release.suits(python, self._resolver.platform)
                for release in releases
                if wanted.contains(release.version, prereleases=True)
            )

        return self._files.get((dist, specifier, python), look)

    def _recall_or_ask(self, spec: EnvironmentSpec) -> Answer:
        note = self._note(spec)
        if note and note.is_file():
            os.utime(note)  # Pruning goes by last use.
            return Answer(note.read_text(encoding="ascii"))
        answer = self._ask(spec)
        if note and answer is not Answer.UNKNOWN:
            write_whole(note, answer.value)
        return answer

    def _report_progress(self) -> None:
        if time.monotonic() - self._spoke > _QUIET_SECONDS:
            self._spoke = time.monotonic()
            _log.info("%s: %d resolutions so far", self._doing, len(self._answers))

    def _ask(self, spec: EnvironmentSpec) -> Answer:
        try:
            return Answer.NO if self.conflict_of(spec) else Answer.YES
        except PackageError as error:
            # A release that fails to build says nothing of the others. A dead index does, and a
            # plan made without it would silently be a smaller one.
            self.fault = str(error)
            return Answer.UNKNOWN

    def _note(self, spec: EnvironmentSpec) -> Path | None:
        """Return the file that keeps an answer, or None for an answer that may not last.

        These files let an interrupted or edited plan resume. Only a cut-off in the past makes an
        answer last, and the month in its key lets a later yank be seen.
        """
        now = datetime.datetime.now(datetime.UTC)
        if spec.as_of is None or spec.as_of == values.RELEASE or values.cut_off(spec.as_of) > now:
            return None
        own = self._resolver.packages.find(spec)
        has_places = any(flag in PLACE_OPTIONS for flag, _ in spec.index_options)
        has_addresses = any(package.url for package in spec.axis_packages)
        if has_places or has_addresses or own.urls or own.unused:
            return None
        inputs = self._resolver.lock_inputs(spec)
        index = self._resolver.indexes.uv(spec.index_options).index.identity()
        key = digest(inputs, spec.provided, index, self._resolver.platform, f"{now:%Y-%m}")
        return self._notes / key
