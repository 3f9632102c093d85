"""Keeps credentials out of locks, logs and reports."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

HIDDEN = "****"
_SECRET_NAME = re.compile(
    r"TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|COOKIE|PRIVATE"
    r"|(^|_)(KEY|AUTH|PASS|PWD|PAT|DSN)($|_)",
    re.IGNORECASE,
)
# `git@` and other bare user names are no secret outside HTTP, where a token may stand alone.
_USER_INFO = re.compile(
    r"(?:(?<=http://)|(?<=https://))[^\s/'\"]+(?=@)|(?<=://)[^\s/:]*:[^\s/]*(?=@)"
)
# Hiding every "1" or "true" would wreck a log and protect nothing.
_SHORTEST_SECRET = 6


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _USER_INFO.search(value))


def without_credentials(text: str) -> str:
    return _USER_INFO.sub("\0", text).replace("\0@", "")


class Redactor:
    def __init__(self, variables: Mapping[str, str], addresses: Iterable[str] = ()) -> None:
        secrets = {value for name, value in variables.items() if _SECRET_NAME.search(name)}
        for text in [*variables.values(), *addresses]:
            passwords = [info.split(":", 1)[-1] for info in _USER_INFO.findall(text)]
            secrets |= {*passwords, *map(unquote, passwords)}
        self._secrets = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len)[::-1]

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return _USER_INFO.sub(HIDDEN, text) if "://" in text else text
