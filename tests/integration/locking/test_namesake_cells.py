"""Two cells never share an id or a lock file."""

import pytest

MODE = 'axes.mode = { values = ["x"], env = "MODE" }'
CLASHES = {
    "one id": ("old-a", "a", "", "the same id, 'web-old-a'"),
    "ids that differ by case": ("Old-A", "a", "", "the ids 'web-Old-A' and 'web-old-a'"),
    "one lock": ("old-a", "a", MODE, "the same lock name, 'web-old-a'"),
}


@pytest.mark.parametrize("command", [["run", "-j", "1"], ["run", "web-old-a"], ["lock"], ["list"]])
@pytest.mark.parametrize("clash", CLASHES)
def test_cells_of_two_matrices_with_one_name_are_refused(project, clash, command):
    first, second, axes, expected = CLASHES[clash]
    project.write(
        "compatmatrix.toml",
        f"""
        [matrix.web]
        cells = [{{ label = "{first}" }}]
        {axes}
        [matrix.web-old]
        cells = [{{ label = "{second}" }}]
        """,
    )
    message = project.cli(*command, code=2).err
    assert "a cell of matrix.web and one of matrix.web-old" in message
    assert expected in message
    assert not (project.root / "locks").exists()


def test_two_environments_of_one_matrix_with_one_lock_name_are_refused(project):
    project.matrix("""
        axes.mode = { values = ["x"], env = "MODE" }
        axes.lib = ["1"]
        cells = [{ label = "lib1", lib = "2", mode = "y" }]
    """)
    assert "two cells of matrix.m have the same lock name" in project.cli("list", code=2).err
