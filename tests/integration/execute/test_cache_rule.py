"""What a cell uses is either watched, or the cell is not cached. docs/cache.md has the rule.

The tables here become one cell an entry, so that each table needs only a few runs.
"""

import py_compile
import shutil
import socket
import sqlite3
import subprocess
import textwrap

import pytest
from support.project import wait_for

IMPORTS = """\
import ctypes, glob, importlib.util, multiprocessing, os, pathlib, runpy, socket, sqlite3
import subprocess, sys, time
"""


def write_cells(project, outside, bodies, settings=""):
    """Give each body a test, a cell, and a folder `OUT` outside the project."""
    cells = ""
    for name, body in bodies.items():
        (outside / name).mkdir(parents=True, exist_ok=True)
        body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        body = body.replace("@OUT", str(outside / name))
        head = f"{IMPORTS}OUT = pathlib.Path({str(outside)!r}, {name!r})\n"
        project.tests(f"{head}def test_it(tmp_path):\n{body}\n", f"test_{name}.py")
        cells += f'[[matrix.m.cells]]\nlabel = "{name}"\ntests = ["tests/test_{name}.py"]\n'
    project.matrix(f"{settings}\n{cells}")


def field(result, name):
    return {cell["id"].removeprefix("m-"): cell[name] for cell in result.json["cells"]}


def assert_cached_until(project, change):
    """Every cell must be cached at once, and be red after the change."""
    first = project.run(code=0)
    assert {name: why for name, why in field(first, "not_cached").items() if why} == {}
    assert [name for name, hit in field(project.run(code=0), "cached").items() if not hit] == []
    change()
    statuses = field(project.run(), "status")
    assert [name for name, status in statuses.items() if status != "failed"] == []


READS_A_FILE = {
    "update": "assert open(OUT / 'x', 'r+').read() == 'good'",
    "append": "f = open(OUT / 'x', 'a+'); f.seek(0); assert f.read() == 'good'",
    "descriptor": "assert os.read(os.open(OUT / 'x', os.O_RDWR | os.O_CREAT), 9) == b'good'",
    "pyc_in_name": "assert (OUT / '.pycharm/x').read_text() == 'good'",
    "size": "assert os.path.getsize(OUT / 'x') == 4",
    "entry_size": "assert [e.stat().st_size for e in os.scandir(OUT) if e.name == 'x'] == [4]",
    "after_chdir": "os.chdir(OUT); assert open('x').read() == 'good'",
    "link": "(tmp_path / 'l').symlink_to(OUT / 'x'); assert open(tmp_path / 'l').read() == 'good'",
    "dots": "assert open(sys.prefix + '/..' * 40 + f'{OUT}/x').read() == 'good'",
    "python_child": """
        code = f"assert open({str(OUT)!r} + '/x').read() == 'good'"
        subprocess.run([sys.executable, '-c', code], check=True)
    """,
    "fork": """
        if os.fork() == 0:
            os._exit(open(f'{OUT}/x').read() != 'good')
        assert os.wait()[1] == 0
    """,
    "spawn": """
        with multiprocessing.get_context('spawn').Pool(1) as pool:
            assert pool.apply(eval, [f"open({str(OUT)!r} + '/x').read()"]) == 'good'
    """,
    "forkserver": """
        with multiprocessing.get_context('forkserver').Pool(1) as pool:
            assert pool.apply(eval, [f"open({str(OUT)!r} + '/x').read()"]) == 'good'
    """,
}


def test_a_file_outside_is_watched_however_it_is_read(project, tmp_path):
    write_cells(project, tmp_path / "out", READS_A_FILE)

    def write(text):
        for name in READS_A_FILE:
            project.write(f"../out/{name}/x", text)
            project.write(f"../out/{name}/.pycharm/x", text)

    write("good")
    assert_cached_until(project, lambda: write("bad"))


MISSES_A_FILE = {
    "glob": "assert not glob.glob(f'{OUT}/*.txt')",
    "rglob": "assert not list(OUT.rglob('*.txt'))",
    "walk": "assert not any(files for _, _, files in os.walk(OUT))",
    "listdir": "assert not os.listdir(OUT)",
    "exists": "assert not os.path.exists(OUT / 'new.txt')",
    "is_file": "assert not (OUT / 'new.txt').is_file()",
    "access": "assert not os.access(OUT / 'new.txt', os.R_OK)",
    "no_folder": "assert not glob.glob(f'{OUT}/sub/*')",
    "after_mkdir": "OUT.mkdir(exist_ok=True); assert not os.listdir(OUT)",
    "above": "assert not glob.glob('../*.txt')",
    "module": "sys.path.append(str(OUT)); assert not importlib.util.find_spec('new')",
    "empty_folder": "assert not os.path.isdir('empty')",
    "by_a_package": "import lister; assert 'empty' not in lister.names('.')",
    "not_scanned": "assert not os.listdir('node_modules')",
}


def test_a_file_that_was_not_there_is_watched(project, index, tmp_path):
    index.add("lister", "1.0", "import os\ndef names(folder): return os.listdir(folder)")
    write_cells(project, tmp_path / "out", MISSES_A_FILE, 'deps = ["lister"]')
    (project.root / "node_modules").mkdir()

    def add_files():
        for name in MISSES_A_FILE:
            for file in ("new.txt", "new.py", "sub/new.txt"):
                project.write(f"../out/{name}/{file}", "")
        project.write("../new.txt", "")
        project.write("node_modules/new.txt", "")
        (project.root / "empty").mkdir()

    assert_cached_until(project, add_files)


RUNS_A_SCRIPT = {
    "spec": """
        spec = importlib.util.spec_from_file_location('script', f'{OUT}/script.py')
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        assert module.n == 1
    """,
    "runpy": "assert runpy.run_path(f'{OUT}/script.py')['n'] == 1",
    "imported": "sys.path.append(str(OUT)); import script; assert script.n == 1",
}


def test_a_script_outside_is_watched_though_only_its_bytecode_is_read(project, tmp_path):
    write_cells(project, tmp_path / "out", RUNS_A_SCRIPT)
    scripts = [project.write(f"../out/{name}/script.py", "n = 1") for name in RUNS_A_SCRIPT]
    for script in scripts:
        py_compile.compile(script)
    assert_cached_until(project, lambda: [script.write_text("n = 2") for script in scripts])


def test_a_database_is_watched(project, tmp_path):
    query = ".execute('select n from t').fetchall() == [(1,)]"
    bodies = {
        "path": f"assert sqlite3.connect(f'{{OUT}}/d'){query}",
        "uri": f"assert sqlite3.connect(f'file:{{OUT}}/d?mode=ro', uri=True){query}",
        "attach": f"""
            db = sqlite3.connect(':memory:')
            db.execute("attach '@OUT/d' as other")
            assert db{query}
        """,
    }
    write_cells(project, tmp_path / "out", bodies)

    def execute(script):
        for name in bodies:
            database = sqlite3.connect(tmp_path / "out" / name / "d")
            database.executescript(script)
            database.close()

    execute("create table t(n); insert into t values (1);")
    assert_cached_until(project, lambda: execute("update t set n = 2;"))


def test_a_file_that_only_compiled_code_reads_is_watched_where_it_is_named(project, tmp_path, need):
    source = project.write(
        "../first.c",
        '#include <stdio.h>\nint first(char *path) { return fgetc(fopen(path, "r")); }',
    )
    library = tmp_path / "libfirst.so"
    compiler = need(shutil.which("cc"), "a C compiler")
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    paths = {
        "literal": "'@OUT/x'",
        "pathlib": "OUT / 'x'",
        "join": "os.path.join(OUT, 'x')",
        "beside": "os.path.dirname(__file__) + '/../../out/beside/x'",
    }
    bodies = {
        name: f"assert ctypes.CDLL({str(library)!r}).first(os.fsencode({path})) == ord('g')"
        for name, path in (paths | {"variable": "os.environ['MODEL']"}).items()
    }
    write_cells(project, tmp_path / "out", bodies)
    with (project.root / "compatmatrix.toml").open("a") as file:
        file.write('env.MODEL = "../out/variable/x"')

    def write(text):
        for name in bodies:
            project.write(f"../out/{name}/x", text)

    write("good")
    assert_cached_until(project, lambda: write("bad"))


def test_xdist_workers_setup_commands_and_early_plugins_are_watched(project):
    check = "assert open('../x').read() == 'good'\n"
    project.tests(f"def test_it(): {check}")
    project.write("plain/test_plain.py", "def test_it(): pass")
    project.write("early.py", check)
    project.write(
        "compatmatrix.toml",
        """
        [matrix.m]
        deps = ["pytest-xdist"]
        [[matrix.m.cells]]
        label = "xdist"
        tests = ["tests"]
        pytest-args = ["-n", "1"]
        [[matrix.m.cells]]
        label = "setup"
        tests = ["plain"]
        setup = [["python", "early.py"]]
        [[matrix.m.cells]]
        label = "plugin"
        tests = ["plain"]
        env.PYTEST_ADDOPTS = "-p early"
        """,
    )
    project.write("../x", "good")
    project.run(code=0)
    assert all(field(project.run(code=0), "cached").values())
    project.write("../x", "bad")
    assert not {"passed"} & set(project.run().statuses.values())


def test_what_cannot_be_known_is_not_cached_and_says_why(project, tmp_path):
    server = socket.create_server(("127.0.0.1", 0))
    port = server.getsockname()[1]
    cases = {
        "program": ("subprocess.run(['cat', 'node_modules/x'], check=True)", "/cat, and what"),
        "shell": ("subprocess.run('true', shell=True)", "it ran /bin/sh"),
        "system": ("os.system('true')", "it ran the shell"),
        "posix_spawn": ("os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0)", "/bin/true"),
        "isolated": ("subprocess.run([sys.executable, '-I', '-c', ''])", "it ran python in a way"),
        "no_variables": ("subprocess.run([sys.executable, '-c', ''], env={})", "it ran python in"),
        "server": (f"socket.create_connection(('127.0.0.1', {port}))", f"127.0.0.1:{port}"),
        "ctypes": ("ctypes.CDLL(None).fopen", "the C function fopen"),
        "descriptor": ("os.listdir(os.open(OUT, os.O_RDONLY))", "it opened the folder"),
        "link": ("(tmp_path / 'l').symlink_to(OUT)", "it made a link to the folder"),
        "pipe": ("os.open(OUT / 'x', os.O_RDONLY | os.O_NONBLOCK)", "a pipe or a device"),
        "counter": ("with open(OUT / 'x', 'r+') as f: f.write(f.read())", "x changed while"),
        "consumed": ("os.remove(OUT / 'x')", "x changed while"),
        "leftover": ("assert not (OUT / 'x').exists(); (OUT / 'x').touch()", "x changed while"),
        "output": ("open('out.txt', 'w').close()", "it wrote out.txt"),
        "lost": (
            """
            import resource
            limits = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
            os.path.exists(OUT / 'x')
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            """,
            "could not all be recorded",
        ),
    }
    write_cells(project, tmp_path / "out", {name: body for name, (body, _) in cases.items()})
    for name in ("node_modules/x", "../out/counter/x", "../out/consumed/x"):
        project.write(name, "1")
    subprocess.run(["mkfifo", tmp_path / "out/pipe/x"], check=True)
    with server:
        reasons = field(project.run(code=0), "not_cached")
    assert {name: why for name, why in reasons.items() if cases[name][1] not in why} == {}
    assert "not cached: it ran the shell" in project.cli("show", "m-system", code=0).out
    again = project.run("m-program", code=0).cell
    assert not again["cached"]


HARMLESS = {
    "own_server": """
        import http.server, threading, urllib.request
        handler = http.server.SimpleHTTPRequestHandler
        server = http.server.HTTPServer(('127.0.0.1', 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connection = http.client.HTTPConnection('localhost', server.server_port)
        connection.request('GET', '/compatmatrix.toml')
        assert connection.getresponse().status == 200
    """,
    "machine": "import platform; platform.processor(); open('/proc/cpuinfo').read()",
    "absent_program": """
        import pytest
        pytest.raises(FileNotFoundError, subprocess.run, ['no-such-program'])
    """,
    "script": "subprocess.run(['pytest', '--version'], check=True)",
    "log": "open('@OUT/log', 'a').write('ran')",
    "scratch": """
        import tempfile
        with tempfile.NamedTemporaryFile(dir=OUT) as file:
            open(file.name).read()
        pathlib.Path('scratch').write_text('x')
        open('scratch').read()
        os.remove('scratch')
    """,
    "mocks": """
        from unittest import mock
        names = ['os.stat', 'os.getcwd', 'os.open', 'os.write', 'os.fspath', 'os.path.join']
        mocks = [mock.patch(name).start() for name in names]
        open('../tox.ini').close()
        mock.patch.stopall()
        assert not any(m.called for m in mocks)
    """,
    "disguise": """
        import inspect, pickle
        class Holder: stat = os.stat
        assert Holder().stat('.') and os.stat in os.supports_fd and inspect.isbuiltin(os.stat)
        assert pickle.loads(pickle.dumps(os.path.join))('a', 'b') == 'a/b'
        assert sys.modules['sitecustomize'].mine
    """,
}


def test_ordinary_tests_are_cached_and_cannot_tell_that_they_are_watched(project, tmp_path):
    write_cells(project, tmp_path / "out", HARMLESS, 'env.PYTHONPATH = "site"')
    project.write("site/sitecustomize.py", "mine = True")
    project.write("../tox.ini", "")
    assert set(field(project.run("--html", "out/r.html", code=0), "not_cached").values()) == {""}
    project.write("../unrelated.txt", "")
    again = project.run("--html", "out/r.html", code=0)
    assert [name for name, hit in field(again, "cached").items() if not hit] == []


@pytest.mark.parametrize("place", ["flag", "../flag"])
def test_a_file_that_exists_only_during_the_run_is_not_forgotten(project, tmp_path, place):
    project.matrix()
    project.tests(f"""
        import os, time
        def wait(condition):
            while not condition():
                time.sleep(0.01)
        def test_it():
            open('../started', 'w').close()
            wait(lambda: os.path.exists({place!r}))
            open('../seen', 'w').close()
            wait(lambda: not os.path.exists({place!r}))
    """)
    with project.start("run") as process:
        wait_for((tmp_path / "started").exists)
        flag = project.write(place, "")
        wait_for((tmp_path / "seen").exists)
        flag.unlink()
        process.communicate()
    assert "flag changed while the cell ran" in project.cli("show", "--json").cell["not_cached"]


def test_settings_that_a_package_writes_for_itself_cost_no_second_run(project, index, tmp_path):
    """As Keras does. One cell finds the file absent, and the other then creates it."""
    code = textwrap.dedent("""
        import os
        path = os.path.expanduser("~/.labfw/settings")
        def load():
            return open(path).read() if os.path.exists(path) else "default"
        def save():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if not os.path.exists(path):
                with open(path, "w") as file:
                    file.write("default")
    """)
    index.add("labfw", "1.0", code)
    project.matrix('deps = ["labfw"]\naxes.role = { values = ["reader", "writer"], env = "ROLE" }')
    project.tests("""
        import os, posix, time, labfw
        def signal(name):
            open(f"../{name}", "w").close()
        def wait_for(name):
            while not posix.access(f"../{name}", os.F_OK):  # The log does not see this.
                time.sleep(0.01)
        def test_it():
            assert labfw.load() == "default"
            if os.environ["ROLE"] == "reader":
                signal("looked")
                wait_for("saved")
            else:
                wait_for("looked")
                labfw.save()
                signal("saved")
    """)
    (tmp_path / "home").mkdir()
    project.env["HOME"] = str(tmp_path / "home")
    assert set(field(project.run("-j", "2", code=0), "not_cached").values()) == {""}
    assert all(field(project.run(code=0), "cached").values())
    project.write("../home/.labfw/settings", "edited")
    assert set(project.run(code=1).statuses.values()) == {"failed"}


def test_a_python_without_audit_hooks_is_not_cached(online_project, need_python):
    need_python("3.7")
    online_project.matrix('axes.python = ["3.7"]')
    online_project.tests()
    assert "before 3.8" in online_project.run(code=0).cell["not_cached"]


def test_the_oldest_python_with_audit_hooks_is_watched(online_project, need_python):
    need_python("3.8")
    online_project.matrix('axes.python = ["3.8"]')
    online_project.tests("import pathlib\ndef test_it(): assert not pathlib.Path('../x').exists()")
    assert_cached_until(online_project, lambda: online_project.write("../x", ""))
