"""Release lists get through wherever uv does: logins, certificates, proxies and refusals.

Each test runs a range, so that listing, locking and installing must all succeed.
"""

import base64
import os
import shutil
import ssl
import subprocess
import sys

import pytest
from uv import find_uv_bin

from compatmatrix.execute.engine import Engine

PASSWORD = "s3cret/word"
LOGIN = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
KEYRING = f"""#!{sys.executable}
import sys
print("me\\n" * ("creds" in sys.argv) + {PASSWORD!r})
"""


@pytest.fixture
def project(project, second_index):
    second_index.add("lib", "1.0")
    second_index.add("lib", "2.0")
    project.matrix('axes.lib = { range = ">=1", pick = "newest" }')
    project.tests("def test_it(): import lib")
    return project


def use_index(project, address, more="", top=""):
    project.write("uv.toml", f'{top}\n[[index]]\nname = "our-index"\nurl = "{address}"\n{more}')


def assert_runs(project, env=None):
    result = project.run(code=0, env=env)
    assert result.statuses == {"m-lib2.0": "passed"}
    assert PASSWORD not in result.text


@pytest.mark.parametrize(
    "kept_in", ["address", "variables", "netrc", "uv auth", "keyring", "keyring with no user"]
)
def test_a_login(uv_project, index, second_index, tmp_path, kept_in):
    index.add("lib", "9.0")
    second_index.fault = lambda h: h.headers["Authorization"] != LOGIN and h.reply(401)
    address, more, top = second_index.url, "", ""
    env = {"UV_CREDENTIALS_DIR": str(tmp_path / "logins")}
    if kept_in == "address":
        address = address.replace("://", "://me:s3cret%2Fword@")
    elif kept_in == "variables":
        env |= {"UV_INDEX_OUR_INDEX_USERNAME": "me", "UV_INDEX_OUR_INDEX_PASSWORD": PASSWORD}
    elif kept_in == "netrc":
        netrc = uv_project.write("../netrc", f"machine 127.0.0.1 login me password {PASSWORD}")
        env["NETRC"] = str(netrc)
    elif kept_in == "uv auth":
        login = [find_uv_bin(), "auth", "login", address, "-u", "me", "--password", PASSWORD]
        subprocess.run(login, env=uv_project.env | env, check=True)
    else:
        uv_project.write("../bin/keyring", KEYRING).chmod(0o755)
        env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
        top = 'keyring-provider = "subprocess"'
        if kept_in == "keyring":
            address = address.replace("://", "://me@")
        else:
            more = 'authenticate = "always"'
    use_index(uv_project, address, more, top)
    assert_runs(uv_project, env)


def test_authenticate_always_never_settles_for_what_a_stranger_sees(uv_project, second_index):
    stranger = b'<a href="/files/lib-1.0-py3-none-any.whl">lib-1.0-py3-none-any.whl</a>'
    second_index.fault = lambda h: (
        h.headers["Authorization"] != LOGIN and h.reply(200, stranger, "text/html")
    )
    use_index(uv_project, second_index.url, 'authenticate = "always"')
    assert "no login was found" in uv_project.cli("list", code=3).err
    netrc = uv_project.write("../netrc", f"machine 127.0.0.1 login me password {PASSWORD}")
    assert_runs(uv_project, {"NETRC": str(netrc)})


@pytest.fixture
def certificates(second_index, tmp_path, need):
    """The second index speaks TLS. Returns a folder with the certificate of its authority."""
    need(shutil.which("openssl"), "openssl")
    (tmp_path / "trusted").mkdir()
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    authority = "-subj /CN=authority -keyout ca.key -out trusted/ca.pem"
    server = "-subj /CN=index -keyout index.key -out index.pem -CA trusted/ca.pem -CAkey ca.key"
    server += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for options in (authority, server):
        subprocess.run(f"{new} {options}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "index.pem", tmp_path / "index.key")
    second_index.use_tls(context)
    return tmp_path / "trusted"


@pytest.mark.parametrize(
    "how", ["SSL_CERT_FILE", "SSL_CERT_DIR", "UV_INSECURE_HOST", "uv.toml", "--trusted-host"]
)
def test_a_certificate_of_ones_own(uv_project, second_index, certificates, how):
    use_index(uv_project, second_index.url)
    assert "CERTIFICATE_VERIFY_FAILED" in uv_project.cli("list", code=3).err
    variables = {
        "SSL_CERT_FILE": "../trusted/ca.pem",
        "SSL_CERT_DIR": str(certificates),
        "UV_INSECURE_HOST": "127.0.0.1",
    }
    if how == "uv.toml":
        host = second_index.url.removesuffix("/simple")
        use_index(uv_project, second_index.url, top=f'allow-insecure-host = ["{host}"]')
    elif how == "--trusted-host":
        uv_project.write("needs.txt", "--trusted-host 127.0.0.1")
        uv_project.matrix('deps = "-r needs.txt"\naxes.lib = { range = ">=2" }')
    assert_runs(uv_project, {how: variables[how]} if how in variables else None)


@pytest.mark.parametrize("where", ["uv.toml", "variable", "pip"])
def test_a_proxy(uv_project, index, second_index, where):
    """The second index has nothing to say but through the first, which acts as the proxy."""
    index.add("lib", "2.0")
    second_index.fault = lambda handler: handler.reply(503)

    def as_proxy(handler):
        handler.path = handler.path.removeprefix(second_index.url.removesuffix("/simple"))

    index.fault = as_proxy
    proxy = index.url.removesuffix("/simple")
    env = {"UV_DEFAULT_INDEX": second_index.url, "NO_PROXY": "", "no_proxy": ""}
    if where == "uv.toml":
        uv_project.write("uv.toml", f'http-proxy = "{proxy}"')
    elif where == "variable":
        env["http_proxy"] = proxy
    else:
        env |= {"UV_DEFAULT_INDEX": "", "PIP_INDEX_URL": second_index.url, "PIP_PROXY": proxy}
    assert_runs(uv_project, env)
    assert second_index.requests == []


def test_no_proxy_in_uvs_file(uv_project, index, second_index):
    top = f'http-proxy = "{index.url.removesuffix("/simple")}"\nno-proxy = ["127.0.0.1"]'
    use_index(uv_project, second_index.url, top=top)
    assert_runs(uv_project, {"NO_PROXY": "", "no_proxy": ""})


def test_offline_lists_nothing_from_the_network(uv_project, second_index):
    use_index(uv_project, second_index.url, top="offline = true")
    assert "offline" in uv_project.cli("list", code=3).err
    assert second_index.requests == []


@pytest.fixture
def forbidding(index, second_index):
    """The second index answers 403 for every package but `lib`."""
    second_index.fault = lambda handler: "lib" not in handler.path and handler.reply(403)
    index.add("app", "1.0", requires=["lib<2"])
    index.add("app", "2.0", "broken = True")


@pytest.mark.parametrize("how", ["extra-index-urls", "ignore-error-codes"])
def test_an_index_that_forbids_what_it_lacks(uv_project, second_index, forbidding, how):
    lines = 'strategy = "pairwise"\naxes = { app.range = ">=1", lib.range = ">=1" }\n'
    if how == "extra-index-urls":
        lines += f'extra-index-urls = "{second_index.url}"'
    else:
        use_index(uv_project, second_index.url, "ignore-error-codes = [403]")
    uv_project.matrix(lines)
    uv_project.tests("import app\ndef test_it(): assert not hasattr(app, 'broken')")
    assert uv_project.run(code=1).statuses == {
        "m-app1.0-lib1.0": "passed",
        "m-app2.0-lib1.0": "failed",
        "m-app2.0-lib2.0": "failed",
    }
    answer = uv_project.cli("bisect", "app2.0-lib1.0", "--package", "app", "--good", "1.0", code=0)
    assert "app 2.0 broke it" in answer.text


def test_a_403_at_which_uv_stops_is_an_error(uv_project, second_index, forbidding):
    use_index(uv_project, second_index.url)
    uv_project.matrix('axes.app = { range = ">=1" }')
    assert "403" in uv_project.cli("list", code=3).err


def test_a_torch_backend_has_the_lists_of_its_own_packages(project, monkeypatch):
    """Nothing is fetched: uv is asked offline where it would look."""
    for name, value in (project.env | {"UV_TORCH_BACKEND": "cpu"}).items():
        monkeypatch.setenv(name, value)
    releases = Engine(project.root).resolver.releases()
    assert [place.address.rsplit("/", 1)[1] for place in releases.places_of("torch")] == ["cpu"]
    assert [place.address for place in releases.places_of("lib")] == [
        project.env["UV_DEFAULT_INDEX"]
    ]
