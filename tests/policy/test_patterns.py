from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from cmp.policy.patterns import PatternIndex


@given(st.lists(st.text("ab.*?[]!", max_size=5), max_size=20), st.text("ab.[]", max_size=4))
def test_an_index_finds_what_trying_every_glob_does(patterns, name):
    entries = list(zip(patterns, range(20), strict=False))
    assert PatternIndex(entries).matching(name) == [entry for entry in entries if fnmatchcase(name, entry[0])]
