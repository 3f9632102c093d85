"""The search for a small set of nodes that shows a fault. It knows nothing of ONNX."""

from typing import Callable, List, Sequence


class Search:
    """`smallest` always shows the fault, so the search may be stopped at any point."""

    def __init__(self, node_count: int, shows: Callable[[List[int]], bool]) -> None:
        """The nodes are numbered in the order of execution, and together show the fault."""
        self.smallest = list(range(node_count))
        self._shows = shows

    def run(self, nearest_first: Callable[[int], List[int]]) -> None:
        """`nearest_first` orders a node and all before it by how directly they feed it."""
        self._shortest_start(self.smallest, too_few=0)
        # The last node left is part of the fault. Any partner in a fusion is among its nearest.
        nodes = nearest_first(self.smallest[-1])
        count = 1
        while count < len(nodes) and not self._try(nodes[:count]):
            count *= 2
        self._shortest_start(nodes[:count], too_few=count // 2)
        self._drop_what_is_not_needed()

    def _try(self, nodes: Sequence[int]) -> bool:
        in_order = sorted(nodes)
        shows = self._shows(in_order)
        if shows:
            self.smallest = in_order
        return shows

    def _shortest_start(self, nodes: Sequence[int], too_few: int) -> None:
        enough = len(nodes)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if self._try(nodes[:middle]):
                enough = middle
            else:
                too_few = middle

    def _drop_what_is_not_needed(self) -> None:
        """Leave out ever shorter stretches of the nodes before the last."""
        length = len(self.smallest) - 1
        while length and len(self.smallest) > 2:  # The last node alone has been tried.
            length = min(length // 2, len(self.smallest) - 2)
            start = 0
            while length and start < len(self.smallest) - 1:
                *before, last = self.smallest
                if not self._try([*before[:start], *before[start + length :], last]):
                    start += length
