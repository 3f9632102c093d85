"""The variables and command line with which a cell's processes start."""

import functools
import os
import re
import shutil
import tempfile
import threading
from pathlib import Path

import msgspec

import compatmatrix
from compatmatrix.cache import Cache
from compatmatrix.environments.bytecode import drop_if_cut_short
from compatmatrix.environments.recipe import Recipe
from compatmatrix.environments.store import Environment
from compatmatrix.execute.job import CellJob, producer_facts
from compatmatrix.execute.under_test import UnderTest, modules_under_test
from compatmatrix.execute.warm.parents import Parents
from compatmatrix.files import digest
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.processes.memory import default_cap
from compatmatrix.redaction import Redactor
from compatmatrix.shared.protocol import SETTINGS_VARIABLE
from compatmatrix.shared.pythons import minor_version

# What describes the machine: its programs, locale, certificates, proxies and hardware.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|CI|CC|CXX|(C|CXX|CPP|LD)FLAGS"
    r"|(DY)?LD_LIBRARY_PATH|PKG_CONFIG\w*|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|NODE_EXTRA_CA_CERTS|(HTTPS?|ALL|NO)_PROXY|OPENBLAS_(CORETYPE|L2_SIZE)|CUDA_VISIBLE_DEVICES"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|USERNAME|(LOCAL)?APPDATA"
    r"|PROGRAM(DATA|FILES.*)|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS",
    re.IGNORECASE,
)
_IGNORES_PYTHONPATH = re.compile(r"-[bBdOPqRsSuvx]*[IE]")
_START_WITH_PATH = (
    "import runpy, sys; sys.path.insert(0, {shim!a}); "
    "runpy.run_module('pytest', run_name='__main__', alter_sys=True)"
)
_FOR_CHECKOUT = "for-checkout"
_PACKAGE = Path(compatmatrix.__file__).parent


def inherited_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}


class Launch:
    """`temp` is the cell's private folder, and `folder` the one that is kept with the run."""

    def __init__(
        self,
        job: CellJob,
        recipe: Recipe,
        environment: Environment,
        *,
        root: Path,
        temp: Path,
        folder: Path,
        cache: Cache,
        cancel: threading.Event,
        parents: Parents,
    ) -> None:
        self.job = job
        self.recipe = recipe
        self.environment = environment
        self.root = root
        self.temp = temp
        self.folder = folder
        self.cache = cache
        self.cancel = cancel
        self.shim = _shim(cache.path / "plugin")
        if "coverage" in job.lock.pins or environment.private:
            # A bare `--cov` measures all code but that in the environment's own folders. And in a
            # private environment, the user may edit whatever can be imported.
            self.shim = _shim(environment.python.parent / "compatmatrix-plugin")
        store = ArtifactStore(cache)
        artifacts = job.supply.artifacts if job.supply else ()
        self.artifact_paths = {artifact.name: str(store.path(artifact)) for artifact in artifacts}
        (temp / "tmp").mkdir(exist_ok=True)
        (temp / "settings.json").write_bytes(msgspec.json.encode(self._settings()))
        self.env = self._variables()
        self.plugins: list[str] = []
        """Further modules that pytest loads with `-p`."""
        self.parents = parents
        self.redact = Redactor(inherited_variables() | job.env, recipe.uv.index.addresses)

    @property
    def ignores_variables(self) -> bool:
        """Whether the cell's Python ignores PYTHONPATH and the like."""
        return any(map(_IGNORES_PYTHONPATH.match, self.job.cell.python_args))

    def pytest(self, *options: str) -> list[str]:
        cell = self.job.cell
        start = ["-m", "pytest"]
        if self.ignores_variables:
            start = ["-c", _START_WITH_PATH.format(shim=str(self.shim))]
        return [
            str(self.environment.python),
            *cell.python_args,
            *start,
            *("-p", "compatmatrix.testing.plugin"),
            *(word for name in self.plugins for word in ("-p", name)),
            *options,
            *cell.tests,
            *cell.pytest_args,
            *self.job.pytest_args,
        ]

    def which(self, name: str) -> str | None:
        """Return the program of a command's first word. One with a slash is a path from `root`."""
        return shutil.which(str(self.root / name) if "/" in name else name, path=self.env["PATH"])

    def checkout_variables(self) -> dict[str, str]:
        """Return the variables with which subprocesses of the checkout find its built modules."""
        names = " ".join(self.under_test.checkouts)
        return {
            "COMPATMATRIX_BUILT": f"{self.environment.contents.site}\n{names}",
            "PYTHONPATH": f"{self.shim / _FOR_CHECKOUT}{os.pathsep}{self.env['PYTHONPATH']}",
        }

    @functools.cached_property
    def memory_cap(self) -> int:
        return self.job.memory or default_cap()

    @functools.cached_property
    def own_modules(self) -> set[str]:
        """The top-level modules of the user's own packages."""
        modules = self.environment.contents.modules
        return {name for wheel in self.recipe.wheels for name in modules(wheel.name)}

    @functools.cached_property
    def under_test(self) -> UnderTest:
        return modules_under_test(self.root, self.job.cell, self.recipe, self.environment)

    def _settings(self) -> dict[str, object]:
        job = self.job
        return {
            "id": job.cell.id,
            "root": str(self.root),
            "axes": job.cell.axes,
            "variables": job.cell.variables,
            "aliases": job.aliases,
            "bugs": [{"id": i, **msgspec.structs.asdict(bug)} for i, bug in job.bugs.items()],
            "audit": job.audit,
            "scratch": str(self.temp),
            "producer_facts": producer_facts(job),
            "supply": self._supply(),
        }

    def _supply(self) -> dict[str, object] | None:
        supply = self.job.supply
        if supply is None:
            return None
        return {
            "paths": self.artifact_paths,
            "missing": {gap.name: gap.reason for gap in supply.missing if gap.name},
            "packages": supply.packages,
        }

    def _variables(self) -> dict[str, str]:
        job = self.job
        tmp = str(self.temp / "tmp")
        env = {
            **inherited_variables(),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), tmp),
            "XDG_CACHE_HOME": str(self.temp / "cache"),
            "COVERAGE_FILE": str(self.folder / ".coverage"),
            **job.env,
            "PYTHONHASHSEED": str(job.hash_seed),
            "VIRTUAL_ENV": str(self.environment.venv),
            "COMPATMATRIX_CELL": job.cell.id,
            "COMPATMATRIX_CELL_TMP": tmp,
            SETTINGS_VARIABLE: str(self.temp / "settings.json"),
        }
        for name, first in (("PATH", self.environment.python.parent), ("PYTHONPATH", self.shim)):
            env[name] = os.pathsep.join(filter(None, [str(first), env.get(name)]))
        has_locale = {"LANG", "LC_ALL", "LC_CTYPE"} & set(env)
        paths = f"{self.root}{self.temp}{self.shim}"
        if minor_version(job.lock.python) == "3.6" and not (has_locale or paths.isascii()):
            env["LANG"] = "C.UTF-8"  # Or Python 3.6 cannot open a path with an accent.
        return env


def plugin_files() -> list[Path]:
    modules = [path for name in ("shared", "testing") for path in (_PACKAGE / name).glob("*.py")]
    return [_PACKAGE / "__init__.py", *sorted(modules)]


def _shim_files() -> list[Path]:
    return [*plugin_files(), *sorted((_PACKAGE / "warm").glob("*.py"))]


@functools.cache
def _plugin_digest() -> str:
    return digest([file.read_bytes() for file in _shim_files()])


def _shim(parent: Path) -> Path:
    """Return a folder for the cell's path, which has only our code that runs in cells."""
    folder = parent / _plugin_digest()
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent, prefix="partial-"))
        for file in _shim_files():
            copy = partial / file.relative_to(_PACKAGE.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        (partial / _FOR_CHECKOUT).mkdir()
        start_up = partial / _FOR_CHECKOUT / "sitecustomize.py"
        shutil.copy(_PACKAGE / "testing/_built_modules.py", start_up)
        try:
            partial.rename(folder)
        except OSError:  # Another cell or run got there first.
            shutil.rmtree(partial)
    for compiled in folder.rglob("*.pyc"):
        drop_if_cut_short(compiled)
    return folder
