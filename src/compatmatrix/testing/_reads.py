"""Logs what a Python process uses outside its environment.

`execute.result_cache.reads` judges the log.

It runs before anything else in each process of a cell, on Python 3.8 and later, and must not
change what a test sees. So it imports next to nothing, and calls no function that a test could
have mocked. Records are appended at once, so a crash or a fork loses none.

A record is a kind, a subject, the subject's state at that moment, and an author:

    read, look, list   a file was opened, a path was examined, a folder was listed
    name               a file's path was spelled out, and so may have been handed to compiled code
    replace, change    a file was written: from scratch, or on top of what it held
    link               a symbolic link to the subject was made
    start, run         a watched process began; a program was launched
    serve, contact     a socket was given an address; an address or a host name was sought
    call               a C function was fetched through ctypes
    session, bug       pytest began; a test mentions a known bug. `_reads_plugin` adds these
"""

import atexit
import os
import sys
from io import FileIO
from os import O_APPEND, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY, sep
from stat import S_ISDIR, S_ISREG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable, Dict, List, Set, Tuple

ABSENT = "absent"
FOLDER = "folder"
SPECIAL = "special"
_MAX_RECORDS = 500000
_MACHINE = ("/proc/", "/sys/", "/dev/")
_C_FUNCTIONS = {"open", "open64", "openat", "fopen", "fopen64", "opendir", "stat", "access"}
_C_FUNCTIONS |= {"system", "popen", "execv", "execve", "execvp", "posix_spawn", "connect"}
_IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata")
_PATH_LIBRARIES = ("_pytest._py.", "_pytest.legacypath", "py._")


class _Real:
    """These are kept in a class, where pyfakefs does not look for functions to replace."""

    close = os.close
    fspath = os.fspath
    getcwd = os.getcwd
    listdir = os.listdir
    open = os.open
    stat = os.stat
    unlink = os.unlink
    write = os.write
    frame = sys._getframe
    encoding = sys.getfilesystemencoding()
    errors = sys.getfilesystemencodeerrors()


def stamp(path: str) -> str:
    """Return a text that changes when a file does. Anything but a file gives only its kind."""
    try:
        status = _Real.stat(path)
    except OSError:
        return ABSENT
    if S_ISREG(status.st_mode):
        return "{} {} {}".format(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return FOLDER if S_ISDIR(status.st_mode) else SPECIAL


class _OwnPath(str):
    """A folder that the log itself is listing."""


class _Log:
    def __init__(self, path: str) -> None:
        self._begin(path)

    def move(self, path: str) -> None:
        """Go on in a cell's log, as the child of a warm parent. With no path, log nothing more."""
        self._path = ""
        if path:
            self._begin(path)
            self.write("start")

    def _begin(self, path: str) -> None:
        with open(path + ".private", "rb") as file:
            plugin, *folders = (folder + sep for folder in _text(file.read()).split("\0"))
        self._library = os.path.dirname(os.__file__) + sep
        self._installed = (sys.prefix + sep, plugin)
        self._private = (*folders, self._library, *self._installed)
        self._written: "Set[Tuple[str, ...]]" = set()
        self._path = path

    def write(self, kind: str, subject: str = "", state: str = "", author: str = "") -> None:
        record = (kind, subject, state, author)
        if record in self._written:
            return
        if kind not in ("start", "run", "session"):  # Those are counted.
            self._written.add(record)
        if len(self._written) > _MAX_RECORDS:
            raise OverflowError
        data = "\0".join((*record, "")).encode(_Real.encoding, _Real.errors)
        descriptor = _Real.open(self._path, O_WRONLY | O_APPEND)
        try:
            if _Real.write(descriptor, data) < len(data):
                raise OSError
        finally:
            _Real.close(descriptor)

    def guarded(self, note: "Callable[..., None]", *arguments: "Any") -> None:
        """Call `note`. Its failure must not reach the test, so it removes the log instead."""
        try:
            if self._path:
                note(*arguments)
        except Exception:
            try:
                _Real.unlink(self._path)
            except OSError:
                return

    def see(self, kind: str, name: object, by_user: bool = False) -> None:
        """Record a use of a path, unless the path is the cell's own or describes the machine."""
        path = _absolute(name)
        if not path or self._is_ignored(path):
            return
        folder, _, base = path.rpartition(sep)
        if base == "__pycache__":
            return
        if folder.endswith(sep + "__pycache__") and ".pyc" in base:
            return  # The source is recorded when the code runs.
        state = stamp(path)
        if kind == "name" and state in (ABSENT, FOLDER, SPECIAL):
            return
        if kind == "list":
            state = _names_in(path)
        self.write(kind, path, state, "" if by_user else self._author())

    def is_users(self, filename: str) -> bool:
        return not filename.startswith(("<", self._library, *self._installed))

    def _is_ignored(self, path: str) -> bool:
        if sep + ".." in path:
            return False
        is_machine = path.startswith(_MACHINE) and not path.startswith("/dev/shm/")
        return is_machine or (path + sep).startswith(self._private)

    def _author(self) -> str:
        """Return the installed package that is acting, or "" for the user's own code."""
        frame: "Any" = _Real.frame()
        while frame:
            filename = frame.f_code.co_filename
            module = str(frame.f_globals.get("__name__"))
            if module.startswith(_IMPORT_SYSTEM):
                return "importlib"
            if filename.startswith(self._installed) and not module.startswith(_PATH_LIBRARIES):
                return module.partition(".")[0]
            if self.is_users(filename):
                break
            frame = frame.f_back
        return ""


def _text(name: "Any") -> str:
    path = _Real.fspath(name)
    return str(path.decode(_Real.encoding, _Real.errors) if isinstance(path, bytes) else path)


def _absolute(name: object) -> str:
    """Return "" for a descriptor, and for whatever else cannot name a file."""
    try:
        path = _text(name)
        path.encode(_Real.encoding, _Real.errors)
        if not path or "\0" in path:
            return ""
        if path.startswith(("/", sep)) or (sep == "\\" and path[1:2] == ":"):
            return path
        return _Real.getcwd() + sep + path
    except (TypeError, ValueError, OSError):
        return ""


def _names_in(folder: str) -> str:
    try:
        return "/".join(sorted(_Real.listdir(_OwnPath(folder))))
    except OSError:
        return ""


class _Observed:
    """Stands in for a function that raises no audit event, and passes for it in other ways.

    A plain wrapper would not do: stored in a class, it would become a method.
    """

    def __init__(self, function: "Any", module: str, observe: "Callable[..., None]") -> None:
        self.__wrapped__ = function
        self.__module__ = module
        self.__doc__ = function.__doc__
        self._observe = observe

    def __call__(self, *arguments: "Any", **options: "Any") -> "Any":
        __tracebackhide__ = True
        result = None
        try:
            result = self.__wrapped__(*arguments, **options)
            return result
        finally:
            self._observe(result, arguments, options)

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__name__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    @property  # type: ignore[misc]
    def __class__(self) -> "Any":
        return type(self.__wrapped__)


class _Watcher:
    def __init__(self, log: _Log) -> None:
        self._log = log
        self._home = os.path.expanduser("~")
        self._bound: "List[Callable[[], Any]]" = []
        self._has_pathlib = False
        self._handlers: "Dict[str, Callable[..., None]]" = {
            "open": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.mkdir": self._made_or_removed,
            "os.remove": self._made_or_removed,
            "os.rmdir": self._made_or_removed,
            "os.rename": self._moved,
            "os.link": self._moved,
            "os.symlink": self._linked,
            "os.chdir": lambda path: log.see("look", path),
            "os.getxattr": lambda path, _: log.see("look", path),
            "os.truncate": lambda path, _: log.see("change", path),
            "exec": self._executed,
            "import": lambda _, filename, *rest: log.see("read", filename),
            "sqlite3.connect": self._opened_database,
            "ctypes.dlopen": lambda name: log.see("name", name),
            "ctypes.dlsym": self._fetched_function,
            "os.system": lambda _: log.write("run", "the shell"),
            "os.exec": lambda path, *rest: self._launched([path]),
            "os.spawn": lambda _, path, *rest: log.write("run", _text(path)),
            "os.posix_spawn": lambda path, *rest: log.write("run", _text(path)),
            "os.startfile": lambda path, _: log.write("run", _text(path)),
            "_winapi.CreateProcess": lambda path, *rest: log.write("run", path or "a program"),
            "socket.__new__": self._find_own_addresses,
            "socket.bind": self._bound_socket,
            "socket.connect": self._contacted,
            "socket.sendto": self._contacted,
            "socket.sendmsg": self._contacted,
            "socket.getaddrinfo": self._looked_up,
            "socket.gethostbyname": self._looked_up,
            "socket.gethostbyaddr": self._looked_up,
            "compatmatrix.note": log.write,
            "compatmatrix.forked": log.move,
        }

    def start(self) -> None:
        self._log.write("start")
        for name in ("stat", "lstat", "access", "readlink"):
            self._observe(os, name, self._looked)
        for name in ("exists", "lexists", "isfile", "isdir", "islink"):
            if isinstance(getattr(os.path, name), type(len)):  # On Windows they bypass os.stat.
                self._observe(os.path, name, self._looked)
        self._observe(os.path, "join", lambda path, *_: self._log.see("name", path))
        if os.name == "posix":
            self._observe(__import__("_posixsubprocess"), "fork_exec", self._forked_and_launched)
        atexit.register(self._log.guarded, self._note_libraries)
        handlers = self._handlers
        guarded = self._log.guarded

        def audit(event: str, arguments: "Tuple[Any, ...]") -> None:
            if event in handlers:
                guarded(handlers[event], *arguments)

        sys.addaudithook(audit)

    def _observe(self, module: "Any", name: str, note: "Callable[..., None]") -> None:
        function = getattr(module, name)
        observed = _Observed(function, module.__name__, lambda *a: self._log.guarded(note, *a))
        setattr(module, name, observed)
        abilities = (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks)
        for functions in (*abilities, os.supports_effective_ids):
            if function in functions:
                functions.add(observed)
        # A .pth file may have imported these already, and they keep references of their own.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        for holder, alias in ((accessor, name), (sys.modules.get("subprocess"), "_" + name)):
            if getattr(holder, alias, None) is function:
                setattr(holder, alias, observed)

    # Files

    def _opened(self, path: object, mode: object, flags: int) -> None:
        access = flags & (O_WRONLY | O_RDWR)
        if flags & O_EXCL:
            self._made_or_removed(path)
        elif flags & O_TRUNC:
            self._log.see("replace", path)
        else:
            if access != O_WRONLY:
                self._log.see("read", path)
            if access != O_RDONLY:
                self._log.see("change", path)

    def _looked(self, _: object, arguments: "Tuple[Any, ...]", options: "Dict[str, Any]") -> None:
        # A folder that is used through a descriptor was opened, and is judged by that.
        if options.get("dir_fd") is None:
            self._log.see("look", arguments[0] if arguments else options.get("path"))

    def _listed(self, path: object) -> None:
        if type(path) is not _OwnPath:
            self._log.see("list", "." if path is None else path)

    def _made_or_removed(self, path: object, *rest: "Any") -> None:
        """Record a look as well, since making or removing depends on what was there."""
        is_relative_to_descriptor = rest and rest[-1] is not None and rest[-1] >= 0
        if not is_relative_to_descriptor:
            self._log.see("look", path)
            self._log.see("replace", path)

    def _moved(self, source: object, target: object, *_: object) -> None:
        self._log.see("read", source)
        self._log.see("replace", target)

    def _linked(self, target: object, link: object, *_: object) -> None:
        folder = _absolute(link).rpartition(sep)[0]
        text = _text(target)
        self._log.see("link", text if _absolute(text) == text else folder + sep + text)
        self._made_or_removed(link)

    def _opened_database(self, database: object) -> None:
        path = _text(database)
        if path.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            path = unquote(urlsplit(path).path)
        if path not in ("", ":memory:"):
            self._log.see("read", path)
            self._log.see("change", path)
            self._log.see("look", path + "-wal")

    # Code, and the files that compiled code may open unseen

    def _executed(self, code: "CodeType") -> None:
        if not self._log.is_users(getattr(code, "co_filename", "<")):
            return
        self._log.see("read", code.co_filename)
        self._note_constants(code, code.co_filename.rpartition(sep)[0])
        if not self._has_pathlib and "pathlib" in sys.modules:
            self._has_pathlib = True
            self._observe_pathlib(sys.modules["pathlib"].PurePath)

    def _note_constants(self, value: object, folder: str) -> None:
        """Record the files that a module's strings name. `folder` holds the module."""
        if isinstance(value, bytes):
            value = value.decode("utf-8", "replace")
        if isinstance(value, str):
            # A path may also be quoted inside a statement, as in SQL's ATTACH.
            for text in (value, *value.split("'")[1::2]):
                if "/" in text or sep in text:
                    path = self._home + text[1:] if text[0] == "~" else text
                    self._log.see("name", path, by_user=True)
                if ".." + sep in text:  # As in f"{HERE}/../model.onnx".
                    self._log.see("name", folder + sep + text, by_user=True)
        elif isinstance(value, (tuple, frozenset)):
            for item in value:
                self._note_constants(item, folder)
        elif hasattr(value, "co_consts"):
            self._note_constants(value.co_consts, folder)

    def _observe_pathlib(self, path_class: "Any") -> None:
        spell = path_class.__str__

        def __str__(path: object) -> str:
            text: str = spell(path)
            if not text.endswith(".py"):
                self._log.guarded(self._log.see, "name", text)
            return text

        path_class.__str__ = __str__

    def _fetched_function(self, library: object, name: object) -> None:
        if name in _C_FUNCTIONS:
            self._log.write("call", str(name))

    def _note_libraries(self) -> None:
        """Record the shared libraries and other files that Linux lists as mapped."""
        if stamp("/proc/self/maps") == ABSENT:
            return
        with FileIO("/proc/self/maps") as file:
            lines = _text(file.readall()).splitlines()
        for path in {line[line.index("/") :] for line in lines if "/" in line}:
            if not path.startswith("/dev/"):  # Such as the semaphores of multiprocessing.
                self._log.see("name", path)

    # Programs and sockets

    def _forked_and_launched(self, _: object, arguments: "Tuple[Any, ...]", __: object) -> None:
        self._find_own_addresses()  # A socket may be handed on, and then closed here.
        candidates = [_text(path) for path in arguments[1]]
        folder = _text(arguments[4] or ".")
        self._launched([path if path[:1] == sep else folder + sep + path for path in candidates])

    def _launched(self, candidates: "List[Any]") -> None:
        """Record the first candidate that exists, which is the one that runs."""
        for path in candidates:
            self._log.see("look", path)
            if isinstance(path, int) or stamp(path) != ABSENT:
                self._log.write("run", _absolute(path))
                return

    def _bound_socket(self, socket: object, address: object) -> None:
        """Remember the socket. Its port is not known until the call has returned."""
        if hasattr(socket, "__weakref__"):
            self._bound.append(__import__("_weakref").ref(socket))

    def _find_own_addresses(self, *_: object) -> None:
        """Record the address of each bound socket.

        A server comes here at the latest when it accepts, since that makes a new socket.
        """
        for reference in list(self._bound):
            socket = reference()
            try:
                address = socket.getsockname() if socket else None
            except OSError:
                address = None
            if address:
                self._log.write("serve", _address(address))
            else:
                self._bound = [other for other in self._bound if other is not reference]

    def _contacted(self, socket: object, address: object) -> None:
        self._find_own_addresses()
        if address is not None:
            self._log.write("contact", _address(address))

    def _looked_up(self, host: object, *_: object) -> None:
        if isinstance(host, (str, bytes)):
            self._log.write("contact", _address((host, "")))


def _address(address: "Any") -> str:
    """Return "HOST PORT", or a Unix socket's path with a space after it."""
    if not isinstance(address, tuple):
        address = (address, "")
    host, port = address[:2]
    name = _text(host) if isinstance(host, (str, bytes)) else str(host)
    return "{} {}".format(name.replace("\0", "@"), port)


if __name__ == "__compatmatrix__":
    _log = _Log(os.environ["COMPATMATRIX_READS"])
    _log.guarded(_Watcher(_log).start)
