"""The registry in matrix/known-bugs/."""

from compatmatrix.config.load import load_config
from compatmatrix.shipped_files import shipped_folder

SHIPPED = load_config(shipped_folder() / "compatmatrix.toml")


def test_the_matrix_file_names_every_registry_file():
    on_disk = sorted(f"known-bugs/{path.name}" for path in SHIPPED.root.glob("known-bugs/*"))
    assert list(SHIPPED.registries) == on_disk
