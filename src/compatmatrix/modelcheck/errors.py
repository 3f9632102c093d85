"""The errors that a check's tests raise themselves."""


class BadInputError(Exception):
    """The user's model, inputs or options cannot be used. No release is at fault."""


class WrongOutputError(AssertionError):
    """A runtime's output is not the reference's."""


def described(error: BaseException) -> str:
    """Return an error as a run record spells it."""
    return "{}: {}".format(type(error).__name__, str(error).strip())
