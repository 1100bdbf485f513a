"""Both searching libraries find what `re` finds, so that a verdict does not depend on the platform."""

import re
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from equiv.binary import occurrences
from equiv.binary.occurrences import compile_search, search_in_turn


def texts(**sizes):
    """Of few letters, so that occurrences overlap."""
    return st.lists(st.sampled_from(b"\0a\xff"), **sizes).map(bytes)


PATTERNS = st.lists(texts(min_size=1, max_size=5), min_size=1, max_size=6).map(tuple)
with_each_library = pytest.mark.parametrize(
    "make_search",
    [compile_search, lambda *options: partial(search_in_turn, *options)],
    ids=["best", "in turn"],
)


@with_each_library
@given(patterns=PATTERNS, data=texts(max_size=300), view=st.sampled_from([bytes, memoryview]))
def test_the_leftmost_occurrence_of_the_first_pattern_wins(make_search, patterns, data, view):
    any_pattern = b"|".join(b"(%s)" % re.escape(pattern) for pattern in patterns)
    expected = [(found.lastindex - 1, *found.span()) for found in re.finditer(any_pattern, data)]
    assert make_search(patterns, False)(view(data)) == expected


@with_each_library
@given(patterns=PATTERNS, data=texts(max_size=300))
def test_an_overlapping_search_finds_every_occurrence(make_search, patterns, data):
    expected = [
        (index, start, start + len(pattern))
        for index, pattern in enumerate(patterns)
        for start in range(len(data))
        if data.startswith(pattern, start)
    ]
    assert sorted(make_search(patterns, True)(data)) == expected


def test_a_decoy_is_never_found_and_hides_nothing():
    patterns = (b".entry", b".func")
    data = b"".join(decoy + b".func" for decoy in occurrences._make_decoys(patterns))
    expected = [found.start() for found in re.finditer(rb"\.func", data)]
    assert list(occurrences.iter_positions(data, *patterns)) == expected != []


@given(
    old=texts(min_size=1, max_size=70),
    pieces=st.lists(texts(max_size=150), max_size=5),
    cut=st.integers(0, 80),
)
def test_one_pattern_is_treated_as_the_methods_of_bytes_treat_it(old, pieces, cut):
    data = old.join(pieces)
    assert occurrences.replace(data, old, b"new") == data.replace(old, b"new")
    assert occurrences.find(data, old) == data.find(old)
    assert occurrences.has_any(data, b"absent", old) == (old in data)
    assert occurrences.count(data, old, cut, 2 * cut) == data.count(old, cut, 2 * cut)
    starts = [found.start() for found in re.finditer(re.escape(old), data)]
    assert list(occurrences.iter_positions(data, old)) == starts
