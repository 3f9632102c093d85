"""Made-up pytest suites that mix its features."""

HEADER = """
import io, logging, os, subprocess, sys, threading, unittest, warnings
import pytest
state = []
"""

# NAME becomes a name that no other test of the suite has.
GREEN = [
    "def test_NAME(): print('plain')",
    "def test_NAME(): state.append(1)",
    "def test_NAME(): pytest.skip('not here')",
    "@pytest.mark.xfail\ndef test_NAME(): assert False",
    "@pytest.mark.xfail\ndef test_NAME(): pass",
    "@pytest.mark.parametrize('n', [1, 'a::b', 'é', 1])\ndef test_NAME(n): pass",
    "def test_NAME(capsys):\n    print('x')\n    assert capsys.readouterr().out == 'x\\n'",
    "def test_NAME(capfd):\n    os.write(2, b'x')\n    assert capfd.readouterr().err == 'x'",
    "def test_NAME(caplog):\n    logging.error('x')\n    assert caplog.messages == ['x']",
    "def test_NAME(tmp_path): assert not list(tmp_path.iterdir())",
    "def test_NAME(cache):\n    cache.set('a/b', 1)\n    assert cache.get('a/b', 0)",
    "def test_NAME(monkeypatch, tmp_path): monkeypatch.chdir(tmp_path)",
    "def test_NAME(monkeypatch):\n    monkeypatch.setattr('builtins.open', None)",
    "def test_NAME(): subprocess.run([sys.executable, '-c', 'print(1)'], check=True)",
    "class TestNAME(unittest.TestCase):\n    @unittest.expectedFailure\n    def test_NAME(self): 1 / 0",
    "def test_NAME(subtests):\n    with subtests.test(): pass",
]
# Their outcomes depend on the options, or on the tests before them.
SENSITIVE = [
    "def test_NAME(): assert not state",
    "def test_NAME(): assert sys.stdout is not sys.__stdout__",
    "def test_NAME(): assert sys.stdout.encoding == 'utf-8' and not sys.stdout.isatty()",
    "def test_NAME(): print('\\udc80')",
    "def test_NAME():\n    with pytest.raises(OSError): input()",
    "def test_NAME(): warnings.warn('old', DeprecationWarning)",
    "def test_NAME():\n    t = threading.Thread(target=lambda: 1 / 0)\n    t.start()\n    t.join()",
    "def test_NAME(): assert 'PYTHONUNBUFFERED' not in os.environ",
    'def doc_NAME():\n    """\n    >>> print(1)\n    1\n    """',
]
RED = [
    "def test_NAME(): assert 1 == 2",
    "def test_NAME(): sys.exit(0)",
    "def test_NAME(absent): pass",
    "def test_NAME(): raise ExceptionGroup('g', [KeyError(1), OSError(2)])",
    "@pytest.mark.xfail(strict=True)\ndef test_NAME(): pass",
    "@pytest.mark.xfail(raises=KeyError)\ndef test_NAME(): 1 / 0",
    "@pytest.fixture\ndef f_NAME():\n    yield\n    1 / 0\ndef test_NAME(f_NAME): pass",
    "def test_NAME(subtests):\n    with subtests.test(): 1 / 0",
    'def doc_NAME():\n    """\n    >>> print(1)\n    2\n    """',
]
OPTIONS = [
    [[], [], ["-s"], ["--capture=sys"], ["--capture=tee-sys"]],
    [[], [], ["-x"], ["--maxfail=2"], ["-n", "2", "--dist=loadfile"]],
    [[], ["-W", "error"], ["--max-warnings=0"]],
    [[], ["--import-mode=importlib"], ["--import-mode=append"]],
    [[], ["--doctest-modules"]],
    [[], [], ["-k", "not 3"], ["--runxfail"], ["--log-cli-level=INFO"], ["--assert=plain"]],
]


def make_suite(chance):
    """Return the files of a suite by name, and pytest's options for it."""
    kinds = GREEN + chance.choice([[], SENSITIVE, SENSITIVE + RED])
    files = {}
    for file in "ab":
        tests = [chance.choice(kinds).replace("NAME", f"{file}{n}") for n in range(10)]
        files[f"test_{file}.py"] = "\n".join([HEADER, *tests, ""])
    return files, [word for choices in OPTIONS for word in chance.choice(choices)]
