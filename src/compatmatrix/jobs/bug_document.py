"""A known bug, as the `bugs` jobs give it."""

from compatmatrix.config.models import Bug


class BugDocument(Bug, frozen=True, kw_only=True, omit_defaults=False, rename=None):
    """An entry with its id, and with every key, also those that the registry leaves out."""

    id: str
