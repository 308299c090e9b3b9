import re

from hypothesis import given, settings
from hypothesis import strategies as st

from channels.possessive import without_possessives

ATOMS = st.sampled_from(["a", r"\(", r"\+", "[a+]", r"[^\]b]", "[]a(]", "(?:a|ab)", "(?:a++b?)", "."])
REPEATS = st.sampled_from(["", "+", "*?", "++", "*+", "?+", "{1,2}+", "{2,}+"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(ATOMS, REPEATS), min_size=1, max_size=4), st.text("aab(+]", max_size=12))
def test_a_rewritten_pattern_finds_the_same(pieces, text):
    pattern = "".join(atom + repeat for atom, repeat in pieces)
    older = without_possessives(pattern)
    assert not re.search(r"(?<!\\)[*+?}]\+", older)
    assert [m.span() for m in re.finditer(older, text)] == [m.span() for m in re.finditer(pattern, text)]
