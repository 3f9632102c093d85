"""`init` suggests `preload` for what is slow to import, and leaves the choice to the user."""

from support.backend import write_source_tree

from compatmatrix.config.load import load_config


def test_the_suggested_line_names_modules_and_works_once_uncommented(project, index):
    for name in ("lib", "pandas", "scikit-learn"):
        index.add(name, "1.0")
    write_source_tree(project.root, index.folder / "builds", requires=["lib", "Scikit_Learn==1.0"])
    project.write("requirements-test.txt", "pandas")
    project.tests()
    line = 'preload = ["pandas", "sklearn"]'
    assert line in project.cli("init", code=0).out
    path = project.root / "compatmatrix.toml"
    assert not load_config(path).matrices["tests"].preload
    path.write_text(path.read_text().replace(f"# {line}", line))
    assert load_config(path).matrices["tests"].preload == ("pandas", "sklearn")
