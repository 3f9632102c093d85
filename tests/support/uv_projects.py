"""Projects with a [project] table, built by real setuptools from the test's index."""

import json

from support.index import repack_installed

BUILD = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'


def publish_setuptools(index):
    repack_installed(index.folder, "setuptools")
    index.publish(next(index.folder.glob("setuptools-*.whl")), uploaded="2000-01-01")


def write_project(project, folder, name, requires=(), more="", version="1.0"):
    """A project whose one module says `own = True`, as no release on the index does."""
    head = f'[project]\nname = "{name}"\nversion = "{version}"\n'
    head += f"dependencies = {json.dumps(list(requires))}\n"
    tables = "\n".join(line.strip() for line in more.splitlines())
    project.write(f"{folder}/pyproject.toml", f"{BUILD}{head}{tables}\n")
    project.write(f"{folder}/src/{name}/__init__.py", "own = True\n")
