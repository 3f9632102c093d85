"""What each preloaded module's import did that a test could notice, and doing it again for one."""

import contextlib
import os
import sys
import warnings
from collections import defaultdict
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from .variables import TEMPORARY, Variables, is_bookkeeping

_warnings: Any = warnings  # Its private names are the only way to see every warning.


class DifferenceError(Exception):
    """A plain start would have imported the module differently. The message says how."""


class Effects:
    def __init__(self, folder: str) -> None:
        """`folder` takes the files that hold what the imports print."""
        self._folder = folder
        self._by_module: Dict[str, List[Tuple[Any, ...]]] = defaultdict(list)
        self._count = 0
        self._filter_owners: Dict[Any, str] = {}
        self.names_read: Set[str] = set()
        self.read_all = False
        """Whether an import went through all the variables."""

    # In the parent

    @contextlib.contextmanager
    def recording(self, current_module: Callable[[], str]) -> Iterator[None]:
        """Record the effects of the imports in this block, and then undo them."""
        self._current = current_module
        path = list(sys.path)
        self._path = set(path)
        with self._recording_output(), self._recording_warnings(), self._recording_variables():
            yield
        sys.path[:] = path

    def collect(self) -> None:
        """Charge the current module with what is new in the output, filters and sys.path."""
        for stream_name, file in self._printed.items():
            getattr(sys, stream_name).flush()
            text = file.read()
            if text:
                self._add(self._print, stream_name, text.decode("utf-8", "replace"))
        for item in warnings.filters:
            self._filter_owners.setdefault(item, self._current())
        for folder in sys.path:
            if folder not in self._path:
                self._add(self._add_to_path, folder, folder != sys.path[-1])
        for folder in self._path.difference(sys.path):
            self._add(self._remove_from_path, folder)
        self._path = set(sys.path)

    def _add(self, replay: Callable[..., None], *arguments: Any, module: str = "") -> None:
        self._count += 1
        self._by_module[module or self._current()].append((self._count, replay, arguments))

    @contextlib.contextmanager
    def _recording_output(self) -> Iterator[None]:
        self._printed: Dict[str, Any] = {}
        with contextlib.ExitStack() as stack:
            for descriptor, name in ((1, "stdout"), (2, "stderr")):
                path = os.path.join(self._folder, name)
                original = os.dup(descriptor)
                stack.callback(os.close, original)
                stack.callback(os.dup2, original, descriptor)
                with open(path, "wb") as file:
                    os.dup2(file.fileno(), descriptor)
                self._printed[name] = stack.enter_context(open(path, "rb", buffering=0))
            yield
            self.collect()

    @contextlib.contextmanager
    def _recording_warnings(self) -> Iterator[None]:
        filters = list(warnings.filters)
        show = _warnings._showwarnmsg
        writer = _warnings._showwarnmsg_impl

        def record(warning: Any) -> None:
            if _warnings._showwarnmsg_impl is writer:
                self._add(self._warn, warning, _module_at(warning.filename))
            else:  # The module is catching its own warnings.
                show(warning)

        warnings.simplefilter("always")
        ours = set(warnings.filters)
        _warnings._showwarnmsg = record
        yield
        _warnings._showwarnmsg = show
        for item in reversed(warnings.filters):
            if item not in ours:
                self._add(self._filter, item, module=self._filter_owners.get(item, ""))
        warnings.resetwarnings()
        _warnings.filters.extend(filters)

    @contextlib.contextmanager
    def _recording_variables(self) -> Iterator[None]:
        before = dict(os.environ)
        plain: Any = type(os.environ)
        effects = self

        class Recorded(plain):  # type: ignore[misc]
            def __getitem__(self, name: Any) -> Any:
                effects._note_read(os.fsdecode(name), self._data.get(os.fsencode(name)))
                return plain.__getitem__(self, name)

            def __iter__(self) -> Any:
                effects.read_all = True
                effects._add(effects._read_all)
                return plain.__iter__(self)

            def __setitem__(self, name: Any, value: Any) -> None:
                plain.__setitem__(self, name, value)
                effects._add(effects._set, os.fsdecode(name), os.fsdecode(value))

            def __delitem__(self, name: Any) -> None:
                plain.__delitem__(self, name)
                effects._add(effects._set, os.fsdecode(name), None)

        os.environ.__class__ = os.environb.__class__ = Recorded
        yield
        os.environ.__class__ = os.environb.__class__ = plain
        for name in set(os.environ) - set(before):
            del os.environ[name]
        os.environ.update(before)

    def _note_read(self, name: str, value: Optional[bytes]) -> None:
        # A copy of all the variables reads each by name, and none of ours matters for that.
        if name in TEMPORARY or (self.read_all and is_bookkeeping(name)):
            return
        self.names_read.add(name)
        self._add(self._read, name, None if value is None else os.fsdecode(value))

    # In a child

    def replay(self, modules: Iterable[str], variables: Variables) -> None:
        """Repeat the effects of those modules in their order, or raise DifferenceError."""
        self._variables = variables
        effects = [effect for name in modules for effect in self._by_module.pop(name, ())]
        for _, replay, arguments in sorted(effects):
            replay(*arguments)

    def _read(self, name: str, value: Optional[str]) -> None:
        if os.environ.get(name) != value:
            raise DifferenceError("{} was changed".format(name))

    def _read_all(self) -> None:
        for name in self._variables.changed():
            raise DifferenceError("{} was changed".format(name))

    def _set(self, name: str, value: Optional[str]) -> None:
        self._variables.set(name, value)

    def _print(self, stream_name: str, text: str) -> None:
        with contextlib.suppress(AttributeError, OSError, ValueError):  # A test closed it.
            getattr(sys, stream_name).write(text)

    def _add_to_path(self, folder: str, is_ahead: bool) -> None:
        sys.path.insert(0 if is_ahead else len(sys.path), folder)

    def _remove_from_path(self, folder: str) -> None:
        sys.path[:] = [other for other in sys.path if other != folder]

    def _filter(self, item: Any) -> None:
        _warnings._add_filter(*item, append=False)

    def _warn(self, warning: Any, module: str) -> None:
        place = (warning.filename, warning.lineno, module)
        if module == "__main__":  # It was charged to whoever imports the module.
            place = _importer()
        try:
            warnings.warn_explicit(warning.message, warning.category, *place)
        except Warning:
            raise DifferenceError("its {} is an error".format(warning.category.__name__)) from None


def _module_at(filename: str) -> str:
    """Return the name of the running module that has this file."""
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename != filename:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")) if frame else filename


def _importer() -> Tuple[str, int, str]:
    """Return the file, line and module of the import statement that is running."""
    frame: Any = sys._getframe()
    machinery = ("compatmatrix.warm", "importlib._bootstrap", "_frozen_importlib")
    while str(frame.f_globals.get("__name__")).startswith(machinery):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno, str(frame.f_globals.get("__name__"))
