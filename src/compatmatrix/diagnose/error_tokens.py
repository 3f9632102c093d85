"""Splits an error into words, numbers, and the parts that differ from run to run. Pure."""

import re

import msgspec

ANY_NUMBER = r"[\d.e+-]+"

_TOKEN = re.compile(
    r"""
    (?P<scheme> \b(?!file:)[a-z+]+://[\w.-]* )
  | (?P<folder>
        (?<=['"(]) (?:[A-Za-z]:)? [/\\] [^'"()\n]* [/\\]      # A quoted path may have spaces.
      | (?<![\w.+@~-]) (?:[A-Za-z]:)? [\w.+@~-]* (?:[/\\]+[\w.+@~-]+)+ [/\\]+
    )
  | (?P<temporary> \b(?:tmp|cm-)[a-z0-9_]{8}\b )
  | (?P<secret> \*{4} )                                       # It was taken out of the record.
  | (?P<address> (?<=\bat\ )0x[0-9a-fA-F]+ | \b0x[0-9a-fA-F]{9,} )
  | (?P<uuid> \b[0-9a-f]{8}(?:-[0-9a-f]{4})+[0-9a-f]*\b )
  | (?P<digest> \b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}\b )
  | (?P<time> \b(?:\d{4}-\d\d-\d\d[T\ ])?\d\d?:\d\d:\d\d(?:[.,]\d+)? )
  | (?P<number> (?<![A-Za-z\d]) [0-9]+ (?:\.[0-9]+)* (?:e[-+][0-9]+)? )
  | (?P<space> [\ \t\r\n]{2,} | [\t\r\n] )
  | [^\W_]+
  | .
    """,
    re.VERBOSE | re.DOTALL,
)
_ALWAYS_VARYING = {
    "folder": r".+\W",
    "temporary": r"[\w-]+",
    "secret": ".+",
    "address": r"0x\w+",
    "uuid": "[0-9a-f-]+",
}
_VARYING_OUTSIDE_ASSERTIONS = {"digest": "[0-9a-f]+", "time": r"[\d:.,T -]+"}
_BEFORE_A_COUNTER = re.compile(
    r"""(?: [a-z]_                                  # keras_tensor_3
      | \b(?:port|pid|process|thread|line) [\ =:]+
      | (?:localhost|\.\w{1,3}) (?::|',\ )          # model.cc:179, ('127.0.0.1', 8041)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_ID_OR_DURATION = re.compile(r"\d{9}|\d+\.\d+ ?(?:ms|s|secs?|seconds)\b")
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


class Token(msgspec.Struct, frozen=True):
    text: str
    pattern: str
    """The regular expression that stands for it."""
    is_number: bool = False
    varies: bool = False
    """It is of a kind that differs between runs or machines, so its pattern is a wildcard."""


def is_assertion(error: str) -> bool:
    return error.lstrip().startswith("AssertionError")


def tokens_of(error: str) -> list[Token]:
    """Split an error. In an assertion the values are the failure, so fewer kinds of them vary."""
    assertion = is_assertion(error)
    wildcards = _ALWAYS_VARYING if assertion else _ALWAYS_VARYING | _VARYING_OUTSIDE_ASSERTIONS
    tokens = []
    for match in _TOKEN.finditer(error):
        text = match[0]
        kind = match.lastgroup
        if kind in wildcards:
            tokens.append(Token(text, wildcards[kind], varies=True))
        elif kind == "number" and not assertion and _is_counter(match):
            tokens.append(Token(text, r"[\d.]+", is_number=True, varies=True))
        elif kind == "space":
            tokens.append(Token(text, r"\s+"))
        else:
            tokens.append(Token(text, _escaped(text), is_number=kind == "number"))
    return tokens


def without_varying(line: str) -> str:
    """Return the line with dots for its folders and addresses, for a title or a comparison."""
    shown = []
    for token in tokens_of(line):
        if token.varies and not token.is_number:
            shown.append(".../" if token.text[-1] in "/\\" else "...")
        else:
            shown.append(token.text if token.text.isprintable() else " ")
    return "".join(shown)


def _is_counter(number: re.Match[str]) -> bool:
    """Tell whether a number is a serial, a port, a line or a time, from the text around it."""
    before = number.string[max(0, number.start() - 12) : number.start()]
    is_id_or_duration = _ID_OR_DURATION.match(number.string, number.start())
    return bool(is_id_or_duration or _BEFORE_A_COUNTER.search(before))


def _escaped(text: str) -> str:
    """Escape the text as `re.escape` does, but leave spaces and hyphens readable."""
    return _SPECIAL.sub(r"\\\g<0>", text)
