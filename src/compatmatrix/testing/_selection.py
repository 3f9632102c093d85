"""Which of the collected tests this process runs, and the id of each.

Selecting happens here and not on pytest's command line, where one unknown id runs nothing.
"""

import re
from typing import Any, Dict, Iterable, List, Optional, Sequence, Set

from ..shared.test_ids import TestId
from . import _items


class Selection:
    def __init__(
        self, select: Sequence[str], earlier: Sequence[str], only: Optional[Sequence[str]]
    ) -> None:
        """`select` has ids of tests, classes, files or folders, and is empty for all.

        A process that continues or retries another's work gets the tests that were collected
        `earlier`, and runs `only` some of them.
        """
        self._select = set(select)
        self._files = {TestId.parse(test_id).path for test_id in select}
        self._earlier = earlier
        self._only = None if only is None else set(only)
        self._collected: List[Any] = []
        # By id() of the item: two items can have one node id, as in two packages of a monorepo.
        self._places: Dict[int, int] = {}
        self._ids: Dict[int, str] = {}
        self._keys: Dict[int, str] = {}
        self._taken: Set[str] = set()

    def wants_file(self, path: str) -> bool:
        return self._is_selected(path) or path in self._files

    def add(self, item: Any) -> None:
        """Note an item as it is collected, before any plugin reorders or drops it."""
        self._places[id(item)] = len(self._collected)
        self._collected.append(item)

    def place(self, item: Any) -> int:
        return self._places.get(id(item), len(self._collected))

    def test_id(self, item: Any) -> str:
        """Return an id that no other item has."""
        if id(item) not in self._ids:
            name = _items.node_id(item)
            test_id = name
            copies = 1
            while test_id in self._taken:
                copies += 1
                test_id = "{}[#{}]".format(name, copies)
            self._taken.add(test_id)
            self._ids[id(item)] = test_id
        return self._ids[id(item)]

    def key(self, item: Any) -> str:
        """Return the id that the item had when it was first collected."""
        return self._keys.get(id(item)) or self.test_id(item)

    def choose(self, items: List[Any]) -> List[Any]:
        """Return those of `items` that are to run, in their order."""
        in_order = sorted(items, key=self.place)
        selected = [item for item in in_order if self._is_selected(self.test_id(item))]
        self._recognise(selected)
        if self._only is not None:
            selected = [item for item in selected if self.key(item) in self._only]
        wanted = set(map(id, selected))
        return [item for item in items if id(item) in wanted]

    def unmatched(self) -> List[str]:
        """Return what was selected and is not among the collected tests, deselected or not."""
        if not self._select:
            return []
        missing = set(self._select)
        for item in self._collected:
            missing.difference_update(_with_parents(self.test_id(item)))
        return sorted(missing)

    def _is_selected(self, test_id: str) -> bool:
        return not self._select or not self._select.isdisjoint(_with_parents(test_id))

    def _recognise(self, items: List[Any]) -> None:
        """Pair each case whose id is new with a case of its function whose id has gone.

        A parameter's id may be random, or hold a time or an address.
        """
        present = {self.test_id(item) for item in items}
        gone: Dict[TestId, List[str]] = {}
        for test_id in reversed(self._earlier):
            if test_id not in present:
                gone.setdefault(TestId.parse(test_id).function, []).append(test_id)
        if not gone:
            return
        known = set(self._earlier)
        for item in items:
            test_id = self.test_id(item)
            candidates = gone.get(TestId.parse(test_id).function)
            if candidates and test_id not in known:
                self._keys[id(item)] = candidates.pop()


def _with_parents(test_id: str) -> Iterable[str]:
    """Yield the id, and those of the folders, file, class and function that the test is in.

    xdist's `loadgroup` adds "@group" to an id.
    """
    yield test_id
    for end in re.finditer(r"::|/|\[|@", test_id):
        yield test_id[: end.start()]
