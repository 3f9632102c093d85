"""Which tests and errors a known bug covers. The runner and plain pytest share these rules."""

from fnmatch import fnmatchcase
from typing import Optional, Sequence


def glob_matches(glob: str, test_id: str) -> bool:
    """Only * and ? are special, since ids are full of brackets.

    A glob that names a file, class or function also covers what is inside it.
    """
    pattern = glob.replace("[", "[[]")
    return any(fnmatchcase(test_id, pattern + rest) for rest in ("", "::*", "[[]*", "/*"))


def names_test(bug_id: str, globs: Sequence[str], test_id: str, marks: Sequence[str]) -> bool:
    """Whether the bug singles this test out, by a glob or by a `known_bug` mark."""
    return bug_id in marks or any(glob_matches(glob, test_id) for glob in globs)


def may_name_file(globs: Sequence[str], file_id: str) -> bool:
    """Whether a glob could match a test in a file that failed to import."""
    for glob in globs:
        file_part = glob.split("::")[0]
        anywhere = glob.startswith("*") and "/" not in file_part and ".py" not in file_part
        if glob_matches(file_part, file_id) or (anywhere and "::" not in glob):
            return True
    return False


def stage_fits(wanted: Optional[str], seen: Optional[str]) -> bool:
    return wanted is None or wanted == seen
