"""The translation of tox environments into cells, behind `init --from-tox`."""
