"""What all the environments of one tox file share: the project around it, and tox's plugins."""

import re
import threading
from functools import cached_property
from pathlib import Path

from compatmatrix.indexes.access import Indexes
from compatmatrix.plan.naming import requirement_name
from compatmatrix.scaffold import dependencies, layout
from compatmatrix.scaffold.tox_config import ToxConfig
from compatmatrix.scaffold.tox_import.addresses import AddressNames
from compatmatrix.scaffold.tox_import.uv_sync import LockedVersions

# These choose environments or interpreters, or change nothing that `tox config` does not show.
_HARMLESS_PLUGIN = re.compile(r"tox-(uv(-bare)?|gh(-.*)?|pyenv.*|venv|wheel|factor|travis|ini-fmt)")
# tox itself ignores these keys, so it does not show them unless the plugin is installed.
_PLUGIN_KEY = re.compile(
    r"(?m)^(docker|conda_(?:deps|env|spec)|locked_deps|poetry_dep_groups|install_dev_deps|groups"
    r"|min_req)\s*="
)
_ENVIRONMENT_SECTION = re.compile(r"\[(testenv|tool\.tox\.env|env[._])")
_ACTIVE_HOOK = re.compile(
    rb"def tox_(on_install|before_run_commands|after_run_commands|register_tox_env)\b"
)


class Source:
    def __init__(
        self, tox: ToxConfig, root: Path, indexes: Indexes, cancel: threading.Event
    ) -> None:
        self.tox = tox
        self.root = root
        self.locked = LockedVersions(cancel)
        self._addresses = AddressNames(indexes)

    def name_address(self, line: str) -> str:
        return self._addresses.with_name(line, self._known_packages) if "://" in line else line

    @cached_property
    def plugin_gaps(self) -> list[str]:
        """What tox's plugins may do in any environment."""
        plugins = [name for name in map(requirement_name, self.tox.requires) if "tox-" in name]
        gaps = [f"the plugin {name}" for name in plugins if not _HARMLESS_PLUGIN.fullmatch(name)]
        gaps += [f"`{key}`, a key of a tox plugin" for key in _PLUGIN_KEY.findall(self._own_text)]
        toxfile = self.root / "toxfile.py"
        if toxfile.is_file() and _ACTIVE_HOOK.search(toxfile.read_bytes()):
            gaps.append("the hooks in toxfile.py")
        return gaps

    @cached_property
    def tests_read_the_env_name(self) -> bool:
        files = list(self.root.glob("conftest.py"))
        for place in layout.find_tests(self.root):
            files += (self.root / place).rglob("*.py")
        return any(b"TOX_ENV_NAME" in file.read_bytes() for file in files if file.is_file())

    def build_reads(self, name: str, folder: Path) -> bool:
        """Return whether the build script of the project in `folder` mentions a variable."""
        scripts = [folder / script for script in ("setup.py", "build.py", "hatch_build.py")]
        quoted = re.compile(f"""["']{re.escape(name)}["']""".encode())
        return any(quoted.search(script.read_bytes()) for script in scripts if script.is_file())

    @property
    def _own_text(self) -> str:
        """The sections of the file that configure environments. Other tools share the file."""
        sections = re.split(r"(?m)^(?=\[[\w:.])", self.tox.text)
        return "".join(filter(_ENVIRONMENT_SECTION.match, sections))

    @cached_property
    def _known_packages(self) -> set[str]:
        pyproject = layout.read_pyproject(Path(self.tox.package_root))
        declared = dependencies.from_pyproject(pyproject)
        lists = [declared.requirements, *declared.extras.values()]
        lists += dependencies.groups_of(pyproject).values()
        lists += [
            env["deps"] for env in self.tox.envs.values() if isinstance(env.get("deps"), list)
        ]
        return {requirement_name(line) for lines in lists for line in lines if "://" not in line}
