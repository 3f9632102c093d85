"""The condition language, against a second version that compares tuples of numbers."""

import operator
import random

import pytest

from compatmatrix.shared.conditions import holds, parse

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARE |= {"==": operator.eq, "!=": operator.ne}
SPELLINGS = {"ml-dtypes": ["ml-dtypes", "ml_dtypes", "ML.Dtypes"], "numpy": ["numpy", "NumPy"]}
SPELLINGS |= {"python": ["python", "Python"]}


def numbers(rng, least=1):
    return tuple(rng.choice([0, 1, 2, 10]) for _ in range(rng.randint(least, 3)))


def dotted(parts):
    return ".".join(map(str, parts))


def clause(rng, name):
    """Its text, and whether a version fits it."""
    sign, wanted = rng.choice([*COMPARE, "~=", "==*", "!=*"]), numbers(rng, 2)

    def padded(parts):
        return (*parts, 0, 0)[:3]

    def fits(have):
        have = padded(have)
        if sign.endswith("*"):
            return (have[: len(wanted)] == wanted) == (sign == "==*")
        if sign == "~=":
            return have >= padded(wanted) and have[: len(wanted) - 1] == wanted[:-1]
        seen = have[: len(wanted)] if name == "python" else have
        return COMPARE[sign](padded(seen), padded(wanted))

    text = sign.rstrip("*") + rng.choice(["", " "]) + dotted(wanted) + ".*" * sign.endswith("*")
    return text, fits


def test_conditions_agree_with_plain_arithmetic():
    rng, verdicts = random.Random(0), []
    for _ in range(4000):
        versions = {name: numbers(rng) for name in SPELLINGS if rng.random() < 0.9}
        texts, expected = [], True
        for name in rng.choices(list(SPELLINGS), k=rng.randint(1, 2)):
            clauses = [clause(rng, name) for _ in range(rng.randint(0, 2))]
            texts.append(f"{rng.choice(SPELLINGS[name])} {', '.join(c[0] for c in clauses)}")
            expected &= name in versions and all(fits(versions[name]) for _, fits in clauses)
        facts = {name: dotted(parts) for name, parts in versions.items()}
        assert holds(texts, facts) == expected, (texts, facts)
        verdicts.append(expected)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


@pytest.mark.parametrize(
    ("condition", "value", "expected"),
    [
        ("a>=2.0.0rc1", "2.0.0rc2", True),
        ("a>=1", "2.0.0.dev3", True),
        ("a==2.1.0", "2.1.0+cpu", True),
        ("a==2.1.*", "2.10.0", False),
        ("a (>=1, <2)", "1.5", True),
        ("a==Main", "main", True),
        ("a!=main", "1.0", True),
        ("a>=1", "main", False),
        ("a!=1", None, False),
    ],
)
def test_pre_releases_words_and_absence(condition, value, expected):
    assert holds([condition], {"a": value} if value else {}) is expected


@pytest.mark.parametrize(
    "text", ["", ">=1", "a=1", "a 1", "a>=", "a>=1,", "a>=1 b", "a>=1; x", "a>1.*", "a[b]", "not a"]
)
def test_what_is_no_condition(text):
    with pytest.raises(ValueError, match="not a"):
        parse(text)
