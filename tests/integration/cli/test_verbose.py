"""`--verbose` says what was started, and why a result was or was not reused."""


def reasons(project, *arguments):
    lines = project.run("--verbose", *arguments).err.splitlines()
    return [line.partition(": ")[2] for line in lines if line.startswith("m: ")]


def test_it_gives_the_reason_for_each_hit_and_miss(project, tmp_path):
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "own-cache")
    data = project.write("../data.txt", "1").resolve()
    project.matrix()
    project.tests(f"def test_it():\n    open({str(data)!r}).close()\n")
    assert reasons(project) == ["not cached, since no pass of it is in the cache"]
    assert reasons(project) == ["cached, since nothing that it depends on has changed"]
    assert reasons(project, "--no-cache")[0] == "not cached, since the result cache is off"
    data.write_text("22")
    assert reasons(project) == [f"not cached, since what it read has changed: {data}"]
    project.env["TZ"] = "Asia/Tokyo"
    assert reasons(project)[0].endswith("differs in the inherited variables")
    project.tests("def test_other(): pass")
    assert reasons(project)[0].endswith("differs in the source files")


def test_it_logs_commands_without_secrets_and_only_when_asked(project):
    project.matrix('pass-env = ["MY_TOKEN"]\nsetup = [["python", "-c", "", "hunter2-hunter2"]]')
    project.tests()
    project.env["MY_TOKEN"] = "hunter2-hunter2"
    result = project.cli("--verbose", "run", "--json", code=0)
    assert "pip install" in result.err
    assert "-m pytest" in result.err
    assert "****" in result.err
    assert "hunter2" not in result.err
    assert result.json["status"] == "passed"
    assert "-m pytest" not in project.run("--no-cache", code=0).err
