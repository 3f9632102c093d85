"""A stand-in on loopback for the indexes that need a login.

uv hands its variables to every build that it starts, so a uv that builds other people's code must
not know a login. It asks this server, which asks the index. The server gives out only the lists of
files and the files on those lists, and only under a path that cannot be guessed.
"""

import contextlib
import html
import logging
import secrets
import threading
from collections.abc import Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import quote, unquote

from pypi_simple import UnsupportedRepoVersionError

from compatmatrix.downstream.fetching import CHUNK_BYTES
from compatmatrix.files import digest
from compatmatrix.indexes.index_client import IndexClient
from compatmatrix.indexes.index_pages import ForbiddenError, files_of
from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.release_files import File
from compatmatrix.indexes.uv import Uv
from compatmatrix.shared.conditions import normalise

LOOPBACK = "127.0.0.1"
_log = logging.getLogger(__name__)


class Relay:
    """It starts to listen when the first index is added, and stops with its `with` block."""

    def __init__(self, uv: Uv) -> None:
        self.client = IndexClient(uv)
        self.redact = uv.redact
        self.indexes: dict[str, Index] = {}
        self.files: dict[str, File] = {}
        """Both are by the first part of their path."""
        self._salt = secrets.token_hex()
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def add(self, index: Index) -> str:
        """Return the address that stands for an index."""
        if self._server is None:
            self._server = _Server(self)
            threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        key = digest(self._salt, index)
        self.indexes[key] = index
        return f"http://{LOOPBACK}:{self._server.server_port}/{key}"

    def page(self, files: list[File]) -> bytes:
        """Return the page that lists these files, and from now on serve them."""
        links = []
        for file in files:
            key = digest(self._salt, file.address)
            self.files[key] = file
            links.append(_link(key, file))
        return "\n".join(["<!DOCTYPE html>", *links]).encode()


def _link(key: str, file: File) -> str:
    attributes = {"href": f"/{key}/{quote(file.name, safe='')}"}
    if file.sha256:
        attributes["href"] += f"#sha256={file.sha256}"
    if file.requires_python:
        attributes["data-requires-python"] = file.requires_python
    if file.uploaded:
        attributes["data-upload-time"] = file.uploaded.isoformat()
    if file.yanked:
        attributes["data-yanked"] = "yanked"
    spelt = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<a {spelt}>{html.escape(file.name)}</a>"


class _Server(ThreadingHTTPServer):
    request_queue_size = 256  # uv connects in bursts.

    def __init__(self, relay: Relay) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.relay = relay

    def handle_error(self, *_: object) -> None:
        """Log what the base class would print, such as that uv has hung up."""
        _log.debug("the relay could not answer", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        relay = self.server.relay
        key, _, rest = self.path.strip("/").partition("/")
        try:
            if key in relay.files:
                self._send_file(relay.files[key])
            elif key in relay.indexes:
                self._send_page(relay.indexes[key], normalise(unquote(rest)))
            else:
                self.send_error(HTTPStatus.NOT_FOUND)
        except ForbiddenError:
            self.send_error(HTTPStatus.FORBIDDEN)
        except (OSError, ValueError, UnsupportedRepoVersionError) as error:
            # The reason may name the index's address, so it is for the user alone.
            _log.warning("%s", relay.redact(f"the index gave no usable answer: {error}"))
            self.send_error(HTTPStatus.BAD_GATEWAY)

    def do_HEAD(self) -> None:
        """uv asks whether it may read a wheel in pieces. This answer makes it read the whole."""
        self.send_error(HTTPStatus.METHOD_NOT_ALLOWED)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, where the base class would print each request."""

    def _send_page(self, index: Index, name: str) -> None:
        relay = self.server.relay
        files = None
        if index.flat or name.replace("-", "").isalnum():
            files = files_of(name, index, relay.client)
        if files is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send("text/html", [relay.page(files)])

    def _send_file(self, file: File) -> None:
        assert file.index is not None
        with self.server.relay.client.download(file.index, file.address) as response:
            response.raise_for_status()
            self._send("application/octet-stream", response.iter_content(CHUNK_BYTES))

    def _send(self, content_type: str, chunks: Iterable[bytes]) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        # uv hangs up once it has a wheel's metadata, and it notices a file that is cut short.
        with contextlib.suppress(OSError):
            for chunk in chunks:
                self.wfile.write(chunk)
