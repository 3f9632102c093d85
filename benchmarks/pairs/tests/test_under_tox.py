"""The same work for tox: in one environment, or handed over through the folder `exported`."""

import os
from pathlib import Path

import models
import pytest


@pytest.mark.parametrize("name", models.NAMES)
def test_both(name, tmp_path):
    models.export(name, tmp_path)
    models.serve(tmp_path)


@pytest.mark.parametrize("name", models.NAMES)
def test_export(name):
    folder = Path("exported", f"{os.environ['TOX_ENV_NAME']}-{name}")
    folder.mkdir(parents=True, exist_ok=True)
    models.export(name, folder)


@pytest.mark.parametrize("folder", sorted(Path("exported").glob("*")), ids=str)
def test_serve(folder):
    models.serve(folder)
