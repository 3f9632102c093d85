import models


def test_serve(artifact):
    models.serve(artifact.path)
