"""Which tests and errors a known bug covers. The runner and plain pytest share these rules."""

import fnmatch
import functools
import re
from typing import Dict, Iterable, List, Mapping, Optional, Pattern, Sequence, Set, Tuple

from .test_ids import TestId


def glob_matches(glob: str, test_id: str) -> bool:
    """Return whether a glob covers a test. Only * and ? are special: ids are full of brackets.

    A glob that names a folder, file, class or function also covers what is inside it.
    """
    if "*" in glob or "?" in glob:
        return bool(_compiled(glob).match(test_id))
    rest = test_id[len(glob) :]
    return test_id.startswith(glob) and (not rest or rest.startswith(("::", "[", "/")))


def names_test(bug_id: str, globs: Sequence[str], test_id: str, marks: Sequence[str]) -> bool:
    """Return whether the bug singles this test out, by a glob or by a `known_bug` mark."""
    return bug_id in marks or any(glob_matches(glob, test_id) for glob in globs)


def may_name_file(globs: Sequence[str], file_id: str) -> bool:
    """Return whether a glob could match a test in a file that failed to import."""
    for glob in globs:
        file_part = TestId.parse(glob).path
        if glob_matches(file_part, file_id):
            return True
        # A glob such as "*lstm*" says nothing of the file.
        if glob.startswith("*") and not any(sign in glob for sign in ("/", ".py", "::")):
            return True
    return False


def stage_fits(wanted: Optional[str], seen: Optional[str]) -> bool:
    return wanted is None or wanted == seen


class BugIndex:
    """Finds the bugs that concern a test without trying every glob of the registry on it."""

    def __init__(self, globs_by_bug: Mapping[str, Sequence[str]]) -> None:
        self._globs = globs_by_bug
        self._order = {bug_id: number for number, bug_id in enumerate(globs_by_bug)}
        self._for_any_test = [bug_id for bug_id, globs in globs_by_bug.items() if not globs]
        # Each glob is filed under its longest run of plain text, which a matching id must contain.
        self._by_text: Dict[str, List[Tuple[str, str]]] = {}
        self._lengths_at_start: Set[int] = set()
        self._lengths_inside: Set[int] = set()
        for bug_id, globs in globs_by_bug.items():
            for glob in globs:
                text = max(re.split(r"[*?]", glob), key=len)
                self._by_text.setdefault(text, []).append((bug_id, glob))
                if glob.startswith(text):
                    self._lengths_at_start.add(len(text))
                else:
                    self._lengths_inside.add(len(text))

    def naming(self, test_id: str, marks: Iterable[str]) -> List[str]:
        """Return the bugs that single this test out, in the registry's order."""
        found = {bug_id for bug_id in marks if bug_id in self._order}
        texts = {test_id[:length] for length in self._lengths_at_start}
        for length in self._lengths_inside:
            texts.update(test_id[n : n + length] for n in range(len(test_id) - length + 1))
        for text in texts:
            for bug_id, glob in self._by_text.get(text, ()):
                if bug_id not in found and glob_matches(glob, test_id):
                    found.add(bug_id)
        return sorted(found, key=self._order.__getitem__)

    def covering(self, test_id: str, marks: Iterable[str], is_file: bool) -> List[str]:
        """Return the bugs that may excuse a failure here. Those that name the test come first."""
        found = self.naming(test_id, marks) + self._for_any_test
        if is_file:
            found += [bug for bug, globs in self._globs.items() if may_name_file(globs, test_id)]
        return found


@functools.lru_cache(maxsize=None)
def _compiled(glob: str) -> Pattern[str]:
    # fnmatch's own translation does not backtrack badly on a glob with many stars.
    pattern = glob.replace("[", "[[]")
    whole = [fnmatch.translate(pattern + rest) for rest in ("", "::*", "[[]*", "/*")]
    return re.compile("|".join(whole))
