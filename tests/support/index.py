"""A package index on loopback, of wheels that the tests make up."""

import base64
import hashlib
import importlib.metadata
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# These are over half the files of an environment that holds only pytest.
_UNUSED_LEXER = re.compile(r"pygments/lexers/(?!(__init__|_mapping|python|diff)\.py)")


def write_wheel(folder, name, version, files, requires=(), python=None, tag="py3-none-any"):
    stem = f"{canonicalize_name(name).replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {line}" for line in requires]
    metadata += [f"Requires-Python: {python}"] if python else []
    files = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    files[f"{stem}.dist-info/METADATA"] = "\n".join([*metadata, ""]).encode()
    files[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n".encode()
    )
    record = [
        f"{path},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()[:-1]},{len(data)}"
        for path, data in files.items()
    ]
    files[f"{stem}.dist-info/RECORD"] = "\n".join(
        [*record, f"{stem}.dist-info/RECORD,,\n"]
    ).encode()
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for inner, data in files.items():
            archive.writestr(zipfile.ZipInfo(inner), data)
    return path


def repack_installed(folder, *names):
    """Wheels of pure-Python packages that are installed here, and of all that they need."""
    waiting, seen = list(names), set()
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name in seen:
            continue
        seen.add(name)
        dist = importlib.metadata.distribution(name)
        spec = [Requirement(line) for line in dist.requires or ()]
        spec = [r for r in spec if not r.marker or r.marker.evaluate({"extra": ""})]
        waiting += [requirement.name for requirement in spec]
        files = {
            file.as_posix(): file.read_binary()
            for file in dist.files
            if not file.as_posix().startswith("..")
            and file.suffix != ".pyc"
            and not _UNUSED_LEXER.match(file.as_posix())
            and (".dist-info" not in file.parts[0] or file.name == "entry_points.txt")
        }
        write_wheel(folder, name, dist.version, files, [str(r) for r in spec])


class Index:
    """Serves pytest, dated long ago, and whatever `add` is given.

    `fault(handler)` may answer a request in the index's place, by returning True.
    """

    def __init__(self, folder, base_wheels):
        self.folder, self.files, self.requests, self.fault = folder, {}, [], None
        for path in base_wheels.glob("*.whl"):
            self.publish(path, uploaded="2000-01-01")
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/simple"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def add(
        self,
        name,
        version,
        code="",
        *,
        requires=(),
        uploaded="2020-01-01",
        yanked=False,
        python=None,
        tag="py3-none-any",
    ):
        """A release whose one module has `code`, and `__version__`."""
        files = {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n{code}\n"}
        path = write_wheel(self.folder, name, version, files, requires, python, tag)
        self.publish(path, uploaded, yanked, python)
        return path

    def publish(self, path, uploaded="2020-01-01", yanked=False, python=None):
        self.files[path.name] = {
            "path": path,
            "filename": path.name,
            "url": f"/files/{path.name}",
            "hashes": {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()},
            "yanked": yanked,
            "requires-python": python,
            **({"upload-time": f"{uploaded}T12:00:00Z"} if uploaded else {}),
        }

    def use_tls(self, context):
        self._server.tls = context
        self.url = self.url.replace("http:", "https:")

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256  # uv connects in bursts, and a dropped connection costs a second.
    tls = None

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server.index
        index.requests.append(self.path)
        if index.fault and index.fault(self):
            return
        kind, name = [*unquote(self.path).strip("/").split("/"), ""][:2]
        files = [
            f
            for f in index.files.values()
            if canonicalize_name(f["filename"].split("-")[0]) == name
        ]
        if kind == "files" and name in index.files:
            self.reply(200, index.files[name]["path"].read_bytes(), "application/octet-stream")
        elif kind == "simple" and files:
            listed = [{k: v for k, v in file.items() if k != "path"} for file in files]
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": listed}
            self.reply(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        else:
            self.reply(404)

    do_HEAD = do_GET

    def reply(self, code, body=b"", content_type="text/plain"):
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header(
            "Cache-Control", "max-age=31536000" if "/files/" in self.path else "max-age=0"
        )
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass
