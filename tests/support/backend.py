"""A tiny project with its own build backend, so that building it needs no index."""

import shutil
from pathlib import Path

BACKEND = """
import os, pathlib, zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with open({counter!r}, "a") as counter:
        counter.write("built\\n")
    stem = "{name}-{version}"
    files = {{str(p): p.read_text() for p in pathlib.Path("{name}").glob("*.py")}}
    files[stem + ".dist-info/METADATA"] = {metadata!r}
    files[stem + ".dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[stem + ".dist-info/RECORD"] = "".join(f + ",,\\n" for f in [*files, stem + ".dist-info/RECORD"])
    with zipfile.ZipFile(os.path.join(wheel_directory, stem + "-py3-none-any.whl"), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return stem + "-py3-none-any.whl"
"""


def write_source_tree(folder, counter, name="mine", version="1.0", code="", requires=()):
    """Each build adds a line to the file `counter`."""
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {line}\n" for line in requires)
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND.format(
            counter=str(counter), name=name, version=version, metadata=metadata
        ),
        f"{name}/__init__.py": code,
    }
    for path, text in files.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_text(text)


def publish_sdist(index, counter, name, version, files=None):
    """Put such a project on the index, as an sdist alone. `files` replace some of its own."""
    folder = index.folder / f"{name}-{version}"
    write_source_tree(folder, counter, name, version)
    for path, text in (files or {}).items():
        (folder / path).write_text(text)
    archive = shutil.make_archive(folder, "gztar", index.folder, folder.name)
    index.publish(Path(archive))
