"""The stored form of a spec."""

from array import array
from dataclasses import dataclass, replace

import pytest

from polars_tokenizer._spec import encoding
from polars_tokenizer._spec.node import Node


@dataclass(frozen=True)
class Sample(Node, kind="sample"):
    value: object
    later: int = 7


@pytest.mark.parametrize(
    "value",
    [None, True, -3, 0.1, "é\ud800", b"", (), (b"a", b"", b"bc"), (b"a", 1), array("d", [0.5])],
)
def test_values_come_back(value):
    spec = Sample((value, Sample(value, later=8)))
    assert encoding.decode(encoding.encode(spec)) == spec


def test_the_form_is_fixed_and_leaves_defaults_out():
    tree = b'{"$":"sample","value":{"$":"strings","size":3,"count":2}}'
    expected = b"tokspec\0\1\0\0\0" + bytes([len(tree), 0, 0, 0]) + tree + b"\1\0\0\0\2\0\0\0abc"
    assert encoding.encode(Sample((b"a", b"bc"))) == expected


def test_digests_tell_specs_apart():
    spec = Sample((b"a", b"bc"))
    others = [replace(spec, later=8), Sample((b"ab", b"c")), Sample(b"abc"), Sample(("a", "bc"))]
    assert len({encoding.digest(each) for each in [spec, *others]}) == 5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"\0\1\0\0\0", b"\0\2\0\0\0", "format version 2.*upgrade"),
        (b"sample", b"sampel", "part 'sampel'.*upgrade"),
        (b"value", b"valeu", "setting 'valeu'.*upgrade"),
        (b"abc", b"ab", "cut short"),
        (b"tokspec", b"", "damaged"),
    ],
)
def test_what_cannot_be_read_is_named(old, new, message):
    with pytest.raises(ValueError, match=message):
        encoding.decode(encoding.encode(Sample(b"abc")).replace(old, new))
