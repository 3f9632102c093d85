"""The steps for one dependent that need the user's logins, up to the start of its worker."""

import re
import shutil
from email.parser import BytesHeaderParser
from pathlib import Path

from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from compatmatrix.config.toml_file import table_at
from compatmatrix.config.uv_project import pyproject_in
from compatmatrix.config.uv_sources import ProjectSources
from compatmatrix.downstream.answer import Dependent
from compatmatrix.downstream.fetching import Fetcher
from compatmatrix.downstream.isolation import Isolation
from compatmatrix.downstream.origins import Origin, Published, shown
from compatmatrix.downstream.task import Task, Upstream
from compatmatrix.downstream.upstream import OwnProject
from compatmatrix.downstream.worker_process import Observer, run_worker
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.temp_folder import temp_folder
from compatmatrix.files import digest, write_whole
from compatmatrix.history.store import STATE_FOLDER
from compatmatrix.locking.own_packages import write_index_sources
from compatmatrix.redaction import without_credentials
from compatmatrix.scaffold.dependencies import from_metadata
from compatmatrix.scaffold.first_axes import HOST, admitted_pythons


class Supervisor:
    def __init__(
        self,
        engine: Engine,
        project: OwnProject,
        release: str,
        isolation: Isolation,
        observer: Observer,
    ) -> None:
        self._engine = engine
        self._project = project
        self._release = release
        self._isolation = isolation
        self._observer = observer
        self._releases = engine.resolver.releases(project.index_options)
        uv = engine.indexes.uv(project.index_options)
        self._fetcher = Fetcher(uv, self._releases, engine.cancel)

    def test(self, given: str, origin: Origin, python: str | None) -> Dependent:
        """Test a dependent, on this Python if one is given. No fault of its own is raised."""
        known = Dependent(name=origin.name, given=shown(given))
        logs = self._empty_log_folder(known)
        with temp_folder() as work:
            try:
                self._observer.progress(known.name, "fetching")
                fetched = self._fetcher.fetch(origin, work / "files")
                known = replace(known, version=fetched.version)
                known = replace(known, python=python or self._python_for(fetched.root))
                task = Task(
                    dependent=known,
                    root=str(fetched.root),
                    extras=origin.extras if isinstance(origin, Published) else (),
                    upstream=self._upstream(known.python, work),
                    limits=self._project.limits,
                    work=str(work),
                    logs=str(logs),
                )
                without_sources = {task.upstream.name}
                if fetched.is_sdist:  # Its sources name the folders of its author's checkout.
                    without_sources.update(ProjectSources(fetched.root).entries)
                variables = self._isolation.prepare(work, without_sources)
                return run_worker(task, variables, self._observer, self._engine.cancel)
            except BrokenPipeError:  # That is our own output.
                raise
            except (NoVerdictError, UsageError, OSError) as error:
                return replace(known, message=str(error))

    def _empty_log_folder(self, dependent: Dependent) -> Path:
        parent = self._project.root / STATE_FOLDER / "downstream"
        write_whole(parent / ".gitignore", "*\n")
        word = re.sub(r"[^\w-]", "_", dependent.name)[:40]
        folder = parent / f"{word}-{digest(dependent.given)[:6]}"
        shutil.rmtree(folder, ignore_errors=True)
        return folder

    def _python_for(self, dependent: Path) -> str:
        """Return our own Python if both projects admit it, or else the newest that they do."""
        wheel = self._engine.packages.wheels(self._project.spec(HOST))[0]
        ours = from_metadata(wheel.name, wheel.requires).requires_python
        wanted = SpecifierSet(ours) & _requires_python(dependent)
        if wanted.contains(self._engine.interpreters.host().version):
            return HOST
        return admitted_pythons(self._engine, str(wanted))[-1]

    def _upstream(self, python: str, work: Path) -> Upstream:
        """Build the working tree for this Python, and gather what its own sources give it."""
        own = self._engine.packages.find(self._project.spec(python))
        wheel, *neighbours = own.wheels
        companions = {name: without_credentials(url) for name, url in own.urls.items()}
        companions |= {neighbour.name: neighbour.path.as_uri() for neighbour in neighbours}
        tables = {}
        for name in own.indexes:
            (index,) = self._releases.places_of(name)
            tables[name] = self._isolation.index_table(index) | {"explicit": True}
        index_sources = work / "sources"
        if tables:
            index_sources.mkdir()
            write_index_sources(tables, index_sources)
        return Upstream(
            name=wheel.name,
            release=self._release,
            tree_version=wheel.version,
            tree_wheel=wheel.path.as_uri(),
            tree_extras=from_metadata(wheel.name, wheel.requires).extras,
            companions=companions,
            index_sources=str(index_sources) if tables else "",
        )


def _requires_python(root: Path) -> SpecifierSet:
    """Return the Pythons that a project admits, as far as it says so without being built."""
    written = table_at(pyproject_in(root), "project").get("requires-python")
    if (root / "PKG-INFO").is_file():
        metadata = BytesHeaderParser().parsebytes((root / "PKG-INFO").read_bytes())
        written = metadata["Requires-Python"]
    try:
        return SpecifierSet(str(written or ""))
    except InvalidSpecifier:  # Old releases have such as ">=3.6.*", which uv mends.
        return SpecifierSet()
