"""The `error` of a drafted entry: a pattern that matches the failures seen, and no other. Pure.

A pattern spells its lines out from end to end. It has a wildcard only for what differs from run
to run, such as a folder or an address, and for a number that was seen to differ.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import msgspec

from compatmatrix.diagnose.error_tokens import ANY_NUMBER, Token, is_assertion, tokens_of
from compatmatrix.diagnose.same_fault import first_sentence, says_enough
from compatmatrix.results.causes import headline
from compatmatrix.results.record import TestResult

_MOST_TOKENS = 300
_ASSERTS_A_TRUTH = re.compile(r"assert (not )?\w+$")
_END_OF_WORD = r"(?!\.?\w)"

_Pieces = tuple[str, ...]
"""The regular expression for one wording, with an item for each token."""


class Sighting(msgspec.Struct, frozen=True):
    """One failure of one test, in one run of a cell."""

    text: str
    """The lines to match, as `telling_text` gives them."""
    fault: int = 0
    """It is equal for sightings of one failure of one test, in several cells or runs."""
    versions: Hashable = None
    """It is equal for failures under the same versions."""


def telling_text(test: TestResult) -> str:
    """Return the lines that tell a failure from others, as they stand in its error or output."""
    lines = test.message.split("\n")
    line = headline(test)
    if any(failure.needs_output for failure in test.failures) and line not in test.message:
        printed = line.partition(", after ")[2]
        found = [one for one in test.output.split("\n") if one.strip() == printed]
        if printed and found:
            return found[-1]
    # Where a message holds a whole traceback, the headline is the error at its end.
    inner = [one for one in lines if one.strip() == line]
    if inner and line != lines[0].strip():
        return inner[-1]
    return "\n".join(lines[: _telling_length(lines)])


def error_pattern(sightings: Sequence[Sighting], from_line_start: bool = True) -> str:
    """Return one pattern for the sightings of one fault, however it was worded in each."""
    start = "(?m)^" if from_line_start else "(?m)"
    wordings = dict(_wordings(sightings))
    if shared := _shared_opening(wordings):
        return start + _joined(shared) + _END_OF_WORD
    return start + _any_of(list(wordings)) + "$"


def shape_of(text: str) -> _Pieces:
    """Return a key that is equal for texts which differ only in their numbers."""
    return tuple(ANY_NUMBER if token.is_number else token.pattern for token in tokens_of(text))


def _telling_length(lines: Sequence[str]) -> int:
    """Count the lines up to the second that has text, since a first line is often generic.

    Below an assertion come diffs, which change with pytest's version and verbosity. Those are
    left out, but the statement and the source of a bare `False` are kept.
    """
    written = [number for number, line in enumerate(lines) if line.strip()] or [0]
    if not is_assertion(lines[0]):
        last = written[1] if len(written) > 1 else written[0]
        return last + 1
    last = written[0]
    for number in written[1:]:
        above = lines[last].strip()
        line = lines[number].strip()
        announced = last == 0 and above.endswith(":")
        explains = _ASSERTS_A_TRUTH.search(above) and line.startswith("+")
        if not (announced or explains or line.startswith("assert ")):
            break
        last = number
    return last + 1


def _wordings(sightings: Sequence[Sighting]) -> Iterator[tuple[_Pieces, list[Token]]]:
    alike: dict[_Pieces, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        alike[shape_of(sighting.text)].append(sighting)
    for group in alike.values():
        varying = _varying_numbers(group)
        for sighting in group:
            tokens = tokens_of(sighting.text)
            pieces = [token.pattern for token in tokens]
            for position in varying:
                pieces[position] = ANY_NUMBER
            yield tuple(pieces), tokens


def _varying_numbers(alike: Iterable[Sighting]) -> set[int]:
    """Return the positions of the numbers that differ between two sightings of one failure.

    The values in an assertion are the failure itself, so they must differ under equal versions.
    """
    values: dict[tuple[int, int, Hashable], set[str]] = defaultdict(set)
    for sighting in alike:
        versions = sighting.versions if is_assertion(sighting.text) else None
        for at, token in enumerate(tokens_of(sighting.text)):
            if token.is_number:
                values[at, sighting.fault, versions].add(token.text)
    return {at for (at, _, _), seen in values.items() if len(seen) > 1}


def _shared_opening(wordings: dict[_Pieces, list[Token]]) -> _Pieces:
    """Return what several wordings begin with, if they differ only in the advice after it."""
    if len(wordings) == 1:
        return ()
    length = len(_common_start(list(wordings)))
    pieces, tokens = min(wordings.items(), key=lambda wording: len(wording[0]))
    opening = _text_of(tokens[:length])
    rest = _text_of(tokens[length:])
    if is_assertion(opening) or ": " not in opening:
        return ()
    sentence = first_sentence(opening + rest)
    is_whole_sentence = len(sentence) <= len(opening) and says_enough(sentence)
    if re.search(r"\w", rest) and not is_whole_sentence:
        return ()
    while tokens[length - 1].text.isspace() or tokens[length - 1].text in ".,;:":
        length -= 1
    continuations = [_text_of(other[length:]) for other in wordings.values()]
    if all(re.match(_END_OF_WORD, text) for text in continuations):
        return pieces[:length]
    return ()


def _text_of(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens)


def _any_of(wordings: list[_Pieces]) -> str:
    """Join the wordings as alternatives, with their common start and end written once."""
    if len(wordings) == 1:
        return _joined(wordings[0])
    head = _common_start(wordings)
    rests = [wording[len(head) :] for wording in wordings]
    tail = _common_start([rest[::-1] for rest in rests])[::-1]
    middles = sorted(_joined(rest[: len(rest) - len(tail)]) for rest in rests)
    return f"{_joined(head)}(?:{'|'.join(middles)}){_joined(tail)}"


def _common_start(wordings: Sequence[_Pieces]) -> _Pieces:
    columns = zip(*wordings, strict=False)
    alike = itertools.takewhile(lambda column: len(set(column)) == 1, columns)
    return tuple(column[0] for column in alike)


def _joined(pieces: Sequence[str]) -> str:
    """Join pieces into a pattern. A very long text keeps its start and its end."""
    if len(pieces) > _MOST_TOKENS:
        half = _MOST_TOKENS // 2
        pieces = [*pieces[:half], r"[\s\S]*", *pieces[-half:]]
    return "".join(pieces)
