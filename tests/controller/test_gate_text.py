"""What a render writes into a gate is what the controller reads."""

from hypothesis import given
from hypothesis import strategies as st

from cmp.dependencies.gate import GateText, MalformedGate, missing_in, with_missing
from cmp.dependencies.model import OUTSIDE, THIS_APP, Requirement

NAMES = st.sampled_from(["a", "v1", "is", "of", "in", "from", "my.name-1"])
KINDS = {
    "group": st.sampled_from(["", "apps", "v.example.com", "v1.example.com"]),
    "version": st.sampled_from(["v1", "v2beta1"]),
    "kind": st.sampled_from(["Toy", "In"]),
}
ENDING = {"provider": st.sampled_from(["", "toys", "team/toys", THIS_APP, OUTSIDE]), "is_required": st.booleans()}


def requirement(*fields, **named):
    """Given the class itself, Hypothesis would make up the fields that have defaults."""
    return Requirement(*fields, **named)


REQUIREMENTS = st.one_of(
    st.builds(requirement, st.just("kind"), **KINDS, **ENDING),
    st.builds(requirement, st.just("field"), **KINDS, name=NAMES, **ENDING),
    st.builds(requirement, st.just("webhooks"), **KINDS, namespace=NAMES | st.just(""), **ENDING),
    st.builds(requirement, st.sampled_from(["webhook", "injector"]), name=st.just("a.b.svc:443"), **ENDING),
    st.builds(requirement, st.just("object"), **KINDS, namespace=NAMES | st.just(""), name=NAMES, **ENDING),
)


@given(st.lists(REQUIREMENTS, max_size=10))
def test_requirements_come_back_from_a_gate_and_from_a_message(requirements):
    text = GateText("shop", 300, tuple(requirements))
    assert GateText.from_data(text.to_data()) == text
    assert sorted(missing_in(with_missing("It waits.", requirements))) == sorted(requirements)


@given(st.text(min_size=8).map("secret {}".format))
def test_an_error_quotes_nothing_of_a_gate(needs):
    try:
        GateText.from_data({"timeout": "1", "needs": needs})
    except MalformedGate as error:
        assert "secret" not in str(error)
    else:
        raise AssertionError("it was read")
