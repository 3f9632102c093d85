"""Asking the real uv which package is at an address."""

import pytest

from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.scaffold.tox_import.addresses import AddressNames


def test_an_address_that_cannot_be_read_is_tried_once(project, index, monkeypatch):
    monkeypatch.setattr("os.environ", project.env)
    index.fault = lambda request: request.reply(404)
    counts = []
    with Engine(project.root) as engine:
        names = AddressNames(engine.indexes)
        for _ in range(2):
            with pytest.raises(UsageError, match="write it as `NAME @ "):
                names.with_name(f"{index.url}/main.tar.gz", ())
            counts.append(len(index.requests))
    assert counts[0] == counts[1] > 0
