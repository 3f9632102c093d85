"""uv, set up for each matrix's indexes."""

import os
import threading
from pathlib import Path

from compatmatrix.config.requirements import Local
from compatmatrix.indexes.index_options import OPTIONS_ON_SOURCES, IndexOptions, named_project
from compatmatrix.indexes.project_settings import ProjectSettings
from compatmatrix.indexes.uv import Uv
from compatmatrix.once import Once


class Indexes:
    def __init__(self, root: Path, cancel: threading.Event) -> None:
        self._root = root
        self._cancel = cancel
        self._once = Once()

    def uv(self, options: IndexOptions = ()) -> Uv:
        settings = self.project_settings(options)
        for_uv = tuple((flag, value) for flag, value in options if flag not in OPTIONS_ON_SOURCES)
        key = ("uv", for_uv, settings.folder)
        return self._once.get(key, lambda: Uv(for_uv, self._root, settings, self._cancel))

    def project_settings(self, options: IndexOptions = ()) -> ProjectSettings:
        project = named_project(options) or Local(".")
        folder = Path(os.path.normpath(self._root / project.path))
        if not folder.is_dir():  # The project is an archive.
            folder = self._root
        return self._once.get(("settings", folder), lambda: ProjectSettings(self._root, folder))
