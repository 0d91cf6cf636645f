from hypothesis import given, settings
from hypothesis import strategies as st

from polystyle.model.styles.index import Slot, following, in_use, reconciled

LIBRARY = st.lists(
    st.builds(Slot, st.sampled_from("abcdeé"), st.sampled_from("123456")),
    min_size=1,
    unique_by=(lambda one: one.name, lambda one: one.reference),
)


def names(index):
    return [None if slot.retired else slot.name for slot in index]


def after(*nights):
    """Each night is a text such as `a1 b2`: names, each with its picture."""
    index = []
    for night in nights:
        index = following(index, [Slot(*word) for word in night.split()])
    return index


@settings(max_examples=150)
@given(st.lists(LIBRARY, max_size=6))
def test_an_index_keeps_its_picture_or_a_name_and_a_picture_keeps_its_index(nights):
    before = []
    for styles in nights:
        index = following(before, styles)
        assert sorted(slot.name for slot in in_use(index).values()) == sorted(
            one.name for one in styles
        )
        assert len(index) >= len(before)
        for old, new in zip(before, index, strict=False):
            assert old.reference == new.reference or new.name in (old.name, *old.former_names)
        for number, old in in_use(before).items():
            assert (
                index[number].reference == old.reference
                or old.reference not in [one.reference for one in styles]
                or any(one.retired and one.reference == old.reference for one in before)
            )
        answered = [key for slot in in_use(index).values() for key in slot.keys]
        assert len(answered) == len({*answered})
        assert following(index, styles) == index == reconciled(index, before)
        before = index


def test_what_a_team_does():
    assert names(after("b1 c2", "a3 b1 d2")) == ["b", "d", "a"]
    assert after("b1", "c1", "d2 c1", "d2 e1", "d2 e3")[0] == Slot("e", "3", ("b", "c"))
    assert names(after("a1 b2", "b2", "b2 c3")) == [None, "b", "c"]
    assert names(after("a1 b2", "b2", "b2 c3", "a1 b2 c3")) == ["a", "b", "c"]
    assert names(after("a1 b2", "a2 b1")) == ["b", "a"]
    assert after("a1", "a2 b1") == [Slot("b", "1"), Slot("a", "2")]


def test_the_champion_wins_where_versions_disagree():
    champion, newest = after("b1 c2"), after("a3 b1 c2")
    assert names(following(reconciled(newest, champion), newest)) == ["b", "c", None, "a"]
    assert names(reconciled(after("a1 y3"), after("a1 x2"))) == ["a", "x"]
