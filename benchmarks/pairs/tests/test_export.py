import models
import pytest

from compatmatrix.testing import produce


@pytest.mark.parametrize("name", models.NAMES)
def test_export(name):
    models.export(name, produce(name))
