"""The digest in a lock's header, which tells whether the lock is up to date."""

from collections.abc import Mapping, Sequence

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.requirements import CHOICE_OPTIONS, PLACE_OPTIONS
from compatmatrix.files import digest
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.redaction import without_credentials


def inputs_digest(
    spec: EnvironmentSpec, wheels: Sequence[Wheel], settings: Mapping[str, object] | None = None
) -> str:
    """Return the digest of all that a lock is resolved from.

    A lock is up to date while this is unchanged, so it must stay the same in later releases.
    Of a local package only the requirements count: an edit to its code keeps the lock.
    """
    deciding = (*PLACE_OPTIONS, *CHOICE_OPTIONS)
    options = [(flag, value) for flag, value in spec.index_options if flag in deciding]
    parts = {
        "python": spec.python,
        "wants": [
            (without_credentials(package.requirement()), package.pre)
            for package in spec.axis_packages
        ],
        "requirements": [without_credentials(line) for line in spec.requirements],
        "constraints": spec.constraints,
        "force": spec.force,
        "excludes": spec.excludes,
        "locals": [(wheel.name, wheel.extras, wheel.requires) for wheel in wheels],
        "as-of": spec.as_of,
        "resolution": spec.resolution,
        "prerelease": spec.prerelease,
        "hashes": spec.hashes,
        "index": [(flag, without_credentials(value)) for flag, value in options],
        "uv": settings,
    }
    return digest({key: value for key, value in parts.items() if value})
