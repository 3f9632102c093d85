"""A project `mine` under `src/`, whose own backend builds it as a wheel or as editable."""

BACKEND = """
import pathlib, zipfile

def build(folder, files):
    info = "mine-1.dist-info/"
    files[info + "METADATA"] = "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n"
    files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "entry_points.txt"] = "[console_scripts]\\nmine = mine:main\\n"
    files[info + "RECORD"] = "".join(name + ",,\\n" for name in [*files, info + "RECORD"])
    with zipfile.ZipFile(pathlib.Path(folder, "mine-1-py3-none-any.whl"), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return "mine-1-py3-none-any.whl"

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    sources = pathlib.Path("src").rglob("*.py")
    files = {path.relative_to("src").as_posix(): path.read_bytes() for path in sources}
    return build(wheel_directory, {**files, "mine/_built.py": "VERSION = 1\\n"})

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    return build(wheel_directory, {"mine.pth": str(pathlib.Path("src").resolve())})
"""
PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""


def write_src_layout(project, code):
    """The wheel also has `mine/_built.py`, which the checkout lacks."""
    project.write("pyproject.toml", PYPROJECT)
    project.write("backend.py", BACKEND)
    return project.write("src/mine/__init__.py", code)
