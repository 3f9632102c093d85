"""Keeps credentials out of locks, logs and reports."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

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
# Where pytest, or we, left out the middle of a long text.
_CUT = re.compile(r"\.\.\.|\n\[[\d,]+ \w+ left out\]\n")
# Hiding every "1" or "true" would wreck a log and protect nothing.
_SHORTEST_SECRET = 6


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or any(_secrets_in_addresses(value)))


def without_credentials(text: str) -> str:
    return _USER_INFO.sub("\0", text).replace("\0@", "")


class Redactor:
    def __init__(self, variables: Mapping[str, str], addresses: Iterable[str] = ()) -> None:
        secrets = {
            value.strip()
            for name, value in variables.items()
            # Such as SSH_AUTH_SOCK: a path says where a secret is, and is not one.
            if _SECRET_NAME.search(name) and not (os.path.isabs(value) and os.path.exists(value))
        }
        for text in [*variables.values(), *addresses]:
            secrets.update(_secrets_in_addresses(text))
        spellings = {spelt for secret in secrets for spelt in _spellings(secret)}
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        for secret in self._secrets:
            text = _without_stumps(text, secret)
        if "://" not in text:
            return text
        return _QUERY_SECRET.sub(rf"\1{HIDDEN}", _USER_INFO.sub(HIDDEN, text))

    def test_id(self, test_id: str) -> str:
        """Only its parameters: with the password "postgres", test_postgres.py keeps its name."""
        path, separator, name = test_id.partition("::")
        function, bracket, parameters = name.partition("[")
        return path + separator + function + bracket + self(parameters)

    def finds_any(self, content: bytes) -> bool:
        return any(os.fsencode(secret) in content for secret in self._secrets)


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
    """As printed, as repr(), a test id, JSON or an address spells it, and line by line."""
    if len(secret) < _SHORTEST_SECRET:
        return set()
    escaped = [repr(secret)[1:-1], secret.encode("unicode_escape").decode()]
    escaped += [json.dumps(secret)[1:-1], quote(os.fsencode(secret), safe="")]
    # pytest names a test's temp folder after the first 30 characters of its name and parameters.
    escaped += [re.sub(r"\W", "_", secret[:length]) for length in range(2 * _SHORTEST_SECRET, 25)]
    lines = [line.strip() for line in secret.splitlines()]
    return {secret, *escaped, *(line for line in lines if len(line) >= _SHORTEST_SECRET)}


def _without_stumps(text: str, secret: str) -> str:
    """Hides a secret's start before a cut, and its end after one."""
    head, tail = secret[:_SHORTEST_SECRET], secret[-_SHORTEST_SECRET:]
    if head not in text and tail not in text:
        return text
    pieces, cuts = _CUT.split(text), _CUT.findall(text)
    for n in range(len(cuts)):
        before, after = pieces[n], pieces[n + 1]
        start = before.rfind(head, -len(secret))
        if start >= 0 and secret.startswith(before[start:]):
            pieces[n] = before[:start] + HIDDEN
        end = after.find(tail, 0, len(secret))
        if end >= 0 and secret.endswith(after[: end + len(tail)]):
            pieces[n + 1] = HIDDEN + after[end + len(tail) :]
    return "".join(piece + cut for piece, cut in zip(pieces, [*cuts, ""], strict=True))
