"""Keeps credentials out of locks, logs and reports."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from compatmatrix.shared.test_ids import TestId

HIDDEN = "****"
_SECRET_NAME = re.compile(
    r"TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(API|ACCESS)KEY|COOKIE|PRIVATE|WEBHOOK"
    r"|AUTHORIZATION|_PWD($|_)|(^|_)(KEY|AUTH|(SSH|PG)?PASS|PAT|DSN|JWT)($|_)",
    re.IGNORECASE,
)
# `git@` and other bare user names are no secret outside HTTP, where a token may stand alone.
_USER_INFO = re.compile(
    r"(?:(?<=http://)|(?<=https://))[^\s/'\"]+(?=@)|(?<=://)[^\s/:]*:[^\s/]*(?=@)"
)
_QUERY_SECRET = re.compile(
    r"([?&][\w-]{0,30}(?:token|key|secret|password|signature|sig|credential)=)([^\s&#'\"`)]+)",
    re.IGNORECASE,
)
# `--token=x`, `API_TOKEN=x`, or a header such as `Authorization: x`.
_NAMED_VALUE = re.compile(r"(?P<name>[\w-]+)(?P<separator>=|: ).+", re.DOTALL)
# Where pytest, or we, left out the middle of a long text.
_CUT = re.compile(r"\.\.\.|\n\[[\d,]+ \w+ left out\]\n")
# Hiding every "1" or "true" would wreck a log and protect nothing.
_SHORTEST_SECRET = 6
_CHUNK_BYTES = 2**20


def is_secret(name: str, value: str) -> bool:
    """Say whether a variable is named like a secret, or holds an address with a login."""
    return bool(_SECRET_NAME.search(name) or any(_secrets_in_addresses(value)))


def without_credentials(text: str) -> str:
    """Return the text with the login taken out of each address in it."""
    return _USER_INFO.sub("\0", text).replace("\0@", "")


class Redactor:
    """This class masks secrets in a text, in each spelling that a program may give them.

    The secrets are the values of variables that are named like one, and the logins in addresses.
    `more_variables` is a second environment, which may give the same names other values.
    """

    def __init__(
        self,
        variables: Mapping[str, str],
        addresses: Iterable[str] = (),
        more_variables: Mapping[str, str] | None = None,
    ) -> None:
        secrets = set(_secrets_in_variables(variables))
        secrets.update(_secrets_in_variables(more_variables or {}))
        for address in addresses:
            secrets.update(_secrets_in_addresses(address))
        spellings: set[str] = set()
        for secret in secrets:
            spellings |= _spellings(secret)
        # The longest come first, since one secret may be a part of another.
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        for secret in self._secrets:
            text = _without_stumps(text, secret)
        if "://" not in text:
            return text
        text = _USER_INFO.sub(HIDDEN, text)
        return _QUERY_SECRET.sub(rf"\1{HIDDEN}", text)

    def command(self, argv: Iterable[str]) -> list[str]:
        """Mask each word of a command, and the value of any option that is named like a secret."""
        words = []
        secret_is_next = False
        for word in argv:
            is_option = word.startswith("-")
            named = _NAMED_VALUE.fullmatch(word)
            if secret_is_next and not is_option:
                words.append(HIDDEN)
            elif named and _is_secret_option(named["name"]):
                words.append(named["name"] + named["separator"] + HIDDEN)
            else:
                words.append(self(word))
            secret_is_next = is_option and not named and _is_secret_option(word)
        return words

    def test_id(self, test_id: str) -> str:
        """Mask the parameters of a test's id.

        The rest is left alone: with the password "postgres", test_postgres.py keeps its name.
        """
        parameters = TestId.parse(test_id).parameters
        if not parameters:
            return test_id
        return f"{test_id.removesuffix(parameters)}[{self(parameters.removeprefix('['))}"

    def finds_any(self, content: bytes) -> bool:
        return any(os.fsencode(secret) in content for secret in self._secrets)

    def finds_any_in(self, file: Path) -> bool:
        """Return whether a file holds a secret. It may be larger than the memory."""
        if not self._secrets:
            return False
        overlap = max(len(os.fsencode(secret)) for secret in self._secrets)
        window = b""
        with file.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                window = window[-overlap:] + chunk
                if self.finds_any(window):
                    return True
        return False


def _secrets_in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if _SECRET_NAME.search(name) and not _is_existing_path(value):
            yield value.strip()
        yield from _secrets_in_addresses(value)


def _is_secret_option(name: str) -> bool:
    return bool(_SECRET_NAME.search(name.replace("-", "_")))


def _is_existing_path(value: str) -> bool:
    """Recognise a value like that of SSH_AUTH_SOCK, which only says where a secret is."""
    return os.path.isabs(value) and os.path.exists(value)


def _secrets_in_addresses(text: str) -> Iterator[str]:
    for info in _USER_INFO.findall(text):
        # A token may also be the user name, before an empty or a token password.
        user, _, password = info.partition(":")
        secret = user if password in ("", "x-oauth-basic") else password
        yield from (secret, unquote(secret))
        yield base64.b64encode(os.fsencode(unquote(info))).decode()  # As in a printed header.
    if "://" in text:
        yield from (value for _, value in _QUERY_SECRET.findall(text))


def _spellings(secret: str) -> set[str]:
    """Return the ways in which a secret may appear in a log."""
    if len(secret) < _SHORTEST_SECRET:
        return set()
    spellings = {
        secret,
        repr(secret)[1:-1],
        secret.encode("unicode_escape").decode(),  # In a test id.
        json.dumps(secret)[1:-1],
        quote(os.fsencode(secret), safe=""),  # In an address.
    }
    # pytest names a test's temp folder after the first 30 characters of its name and parameters.
    for length in range(2 * _SHORTEST_SECRET, 25):
        spellings.add(re.sub(r"\W", "_", secret[:length]))
    for line in secret.splitlines():
        if len(line.strip()) >= _SHORTEST_SECRET:
            spellings.add(line.strip())
    return spellings


def _without_stumps(text: str, secret: str) -> str:
    """Mask what is left of a secret where the middle of a text was cut out.

    That is the secret's start before the cut, or its end after the cut.
    """
    head = secret[:_SHORTEST_SECRET]
    tail = secret[-_SHORTEST_SECRET:]
    if head not in text and tail not in text:
        return text
    pieces = _CUT.split(text)
    cuts = _CUT.findall(text)
    for index in range(len(cuts)):
        before = pieces[index]
        start = before.rfind(head, -len(secret))
        if start >= 0 and secret.startswith(before[start:]):
            pieces[index] = before[:start] + HIDDEN
        after = pieces[index + 1]
        end = after.find(tail, 0, len(secret))
        if end >= 0 and secret.endswith(after[: end + len(tail)]):
            pieces[index + 1] = HIDDEN + after[end + len(tail) :]
    return "".join(piece + cut for piece, cut in zip(pieces, [*cuts, ""], strict=True))
