"""The digest in a lock's header, which tells whether the lock is up to date."""

from collections.abc import Mapping, Sequence

from compatmatrix.config.requirements import CHOICE_OPTIONS, PLACE_OPTIONS
from compatmatrix.envs.builds import Wheel
from compatmatrix.files import digest
from compatmatrix.plan.cells import Needs
from compatmatrix.redaction import without_credentials


def inputs_digest(
    needs: Needs, wheels: Sequence[Wheel], settings: Mapping[str, object] | None = None
) -> str:
    """A lock is up to date while this is unchanged, so it must stay the same in later releases.

    Of a local package only the requirements count: an edit to its code keeps the lock.
    """
    options = [(f, v) for f, v in needs.index_options if f in (*PLACE_OPTIONS, *CHOICE_OPTIONS)]
    parts = {
        "python": needs.python,
        "wants": [(without_credentials(want.requirement()), want.pre) for want in needs.wants],
        "requirements": [without_credentials(line) for line in needs.requirements],
        "constraints": needs.constraints,
        "force": needs.force,
        "excludes": needs.excludes,
        "locals": [(wheel.name, wheel.extras, wheel.requires) for wheel in wheels],
        "as-of": needs.as_of,
        "hashes": needs.hashes,
        "index": [(flag, without_credentials(value)) for flag, value in options],
        "uv": settings,
    }
    return digest({key: value for key, value in parts.items() if value})
