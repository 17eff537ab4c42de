"""`cmp lint` reports an error for exactly the schemas that a real API server refuses, and estimates the same costs."""

import re

import pytest

from cmp.kube.manifests import read_manifests
from cmp.review.lint.crds import lint_crds
from tests.harness import corpus, manifests
from tests.harness.api import ApiError
from tests.harness.parts import NUMBER, TEXT, crd, object_schema

SHORT = {**TEXT, "maxLength": 10}
PORT = object_schema(["name"], name=SHORT, number=NUMBER)


def checked(schema, rule, **more):
    return {**schema, "x-kubernetes-validations": [{"rule": rule, **more}]}


def list_of(items, most=None, kind=None, keys=None):
    extras = {"maxItems": most, "x-kubernetes-list-type": kind, "x-kubernetes-list-map-keys": keys}
    return {"type": "array", "items": items, **{key: value for key, value in extras.items() if value}}


def map_of(values, **more):
    return {"type": "object", "additionalProperties": values, **more}


SAMPLE = object_schema(
    name=SHORT,
    size=NUMBER,
    ratio={"type": "number"},
    ready={"type": "boolean"},
    ports=list_of(PORT, 5),
    words=list_of(SHORT, 5),
    labels=map_of(SHORT, maxProperties=5),
    wait={**TEXT, "format": "duration"},
    since={**TEXT, "format": "date-time"},
    amount={"x-kubernetes-int-or-string": True, "maxLength": 10},
    free={"x-kubernetes-preserve-unknown-fields": True},
    **{"max-age": NUMBER, "namespace": SHORT, "trueName": SHORT, "nullable": SHORT, "inner": SHORT},
)
GOOD_RULES = r"""
self.size-1 >= 0 && self.ratio < 2 && !self.ready || self.size == -0x1F
has(self.name) ? self.name.startsWith("a'") : self.ports.all(p, p.name != 'b"')
self.?name.orValue('') != 'x' && self.labels[?'a'].orValue('b') == 'b'
self.name in ['a', 'b',] && [?self.?name].size() < 2 && {'a': 1,}['a'] == 1
self.name.matches(r'^\d+\\?$') && self.name.matches('^\\w\u00e9\x41$') // a comment with a '
self.max__dash__age > 0 && self.__namespace__ == self.namespace && self.trueName != self.nullable + self.inner
self.labels.all(key, key != '' && self.labels[key] != '') && self.labels.team == 'a' && 'a' in self.labels
self.labels.all(key, value, key != value) && self.words.exists(at, word, at > 0 && word == 'a')
self.ports.map(p, p.name).exists_one(name, name == 'a') && self.ports.filter(p, has(p.number)).size() > 0
self.wait < duration('1h') && self.since + self.wait > timestamp('2020-01-01T00:00:00Z')
type(self.amount) == string ? self.amount == '10%' : self.amount > 1
sets.contains(self.words, ['a']) && isIP(self.name) && quantity(self.name).isGreaterThan(quantity('1'))
!format.dns1123Label().validate(self.name).hasValue() && url(self.name).getHost() != '' && ip.isCanonical(self.name)
self.name.split(',').all(part, size(part) < 3) && self.words.join(',').lowerAscii() != '''a'b''' && b'a' != b'b'
self == oldSelf && self.ports[0] != self.ports[1] && 1.5e3 > 1.0 && 1u < 2u && (self.size + 1) * 2 % 3 == 0
""".strip().splitlines()
BAD_RULES = r"""
self.name.startsWith('a'
self.size = 1
self.name == 'a
self.ready and self.ready
self.name.matches('^\d+$')
self.name.matches('(?=a)')
self.colour == 'red'
has(self.colour)
self.free == 1
self.max-age > 0
self.ports.all(p, p.port > 0)
this.ready
self.size
self.name == 1
self.size == 1.0
self.size && self.ready
self.name.length() > 0
self.size.startsWith('1')
size(self.size) > 0
has(self)
self.name.all(c, c == 'a')
self.words.all(word, word)
self.ports.name == 'a'
""".strip().splitlines()
REGEX = "self.matches('^[a-z]+(-[a-z0-9]+)*$')"
COSTLY = {
    "a regex in a list with no limit": list_of(checked({**TEXT, "maxLength": 8192}, REGEX)),
    "a regex in a map with no limit": map_of(object_schema(["name"], name=checked({**TEXT, "maxLength": 63}, REGEX))),
    "a regex in a long list": list_of(checked(TEXT, REGEX), 20),
    "all pairs": checked(list_of(PORT, 2000), "self.all(a, self.exists_one(b, a.name == b.name))"),
    "exists": checked(list_of(SHORT), "self.exists(a, a.contains('abc') || a in ['b', 'c'])"),
    "map and filter": checked(list_of(NUMBER), "self.filter(a, a > 0).size() == self.map(a, a * 2).size()"),
    "text functions": checked(list_of(TEXT, 30), "self.all(a, a.lowerAscii().split('/').size() < 3)"),
    "sets": checked(object_schema(a=list_of(NUMBER, 4000), b=list_of(NUMBER, 4000)), "sets.intersects(self.a, self.b)"),
    "in": checked(object_schema(a=list_of(SHORT, 4000), b=list_of(SHORT, 4000)), "self.a.all(x, !(x in self.b))"),
    "together": object_schema(**{f"f{n}": list_of(checked(TEXT, REGEX), 5) for n in range(12)}),
}
REFUSED = {
    **{rule: checked(SAMPLE, rule) for rule in BAD_RULES},
    **COSTLY,
    "an empty rule": checked(SHORT, " "),
    "a rule on no type": checked({"x-kubernetes-preserve-unknown-fields": True}, "true"),
    "lines with no message": checked(SHORT, "self != 'a' &&\nself != 'b'"),
    "a message of two lines": checked(SHORT, "true", message="one\ntwo"),
    "a message that is no string": checked(SHORT, "true", messageExpression="size(self)"),
    "an unknown reason": checked(SHORT, "true", reason="Wrong"),
    "a path to nowhere": checked(PORT, "true", fieldPath=".colour"),
    "oldSelf in an atomic list": list_of(checked(SHORT, "self == oldSelf"), 5),
    "optionalOldSelf alone": checked(SHORT, "true", optionalOldSelf=True),
    "a look-ahead": {**TEXT, "pattern": "^(?!a)"},
    "a map with no keys": list_of(PORT, kind="map"),
    "keys with no map": list_of(PORT, keys=["name"]),
    "a key that is no field": list_of(PORT, kind="map", keys=["id"]),
    "an optional key": list_of(PORT, kind="map", keys=["number"]),
    "a key twice": list_of(PORT, kind="map", keys=["name", "name"]),
    "a key that is an object": list_of(object_schema(["port"], port=PORT), kind="map", keys=["port"]),
    "a nullable key": list_of(object_schema(["id"], id={**TEXT, "nullable": True}), kind="map", keys=["id"]),
    "a map of strings": list_of(TEXT, kind="map", keys=["name"]),
    "a set of objects": list_of(PORT, kind="set"),
    "a set of sets": list_of(list_of(TEXT, kind="set"), kind="set"),
    "a set of nullables": list_of({**TEXT, "nullable": True}, kind="set"),
    "an unknown list type": list_of(TEXT, kind="bag"),
    "a list type on a string": {**TEXT, "x-kubernetes-list-type": "set"},
    "a map type on a list": {**list_of(TEXT), "x-kubernetes-map-type": "atomic"},
    "an unknown map type": {**PORT, "x-kubernetes-map-type": "merge"},
}
ACCEPTED = {
    **{rule: checked(SAMPLE, rule) for rule in GOOD_RULES},
    "just within the budget": list_of(checked(TEXT, REGEX), 5),
    "a cheap rule in a list with no limit": list_of(checked(NUMBER, "self > 0")),
    "oldSelf in a keyed list": list_of(checked(PORT, "self == oldSelf"), 5, "map", ["name"]),
    "an optional oldSelf": checked(SHORT, "!oldSelf.hasValue() || oldSelf.value() == self", optionalOldSelf=True),
    "a message and a path": checked(SAMPLE, "true", messageExpression="'not ' + self.name", fieldPath=".labels['a.b']"),
    "an embedded resource": checked(
        {**object_schema(spec=PORT), "x-kubernetes-embedded-resource": True}, "self.metadata.name != self.kind"
    ),
    "a key with a default": list_of(object_schema(id={**TEXT, "default": "a"}), kind="map", keys=["id"]),
    "a set of atomic objects": list_of({**PORT, "x-kubernetes-map-type": "atomic"}, kind="set"),
}


def errors_in(text):
    reviews = lint_crds(read_manifests(text.encode(), "input"))
    return [each.statement for review in reviews for each in review.findings if each.rule.severity == "error"]


@pytest.fixture
def verdicts(shared_cluster):
    """The server's refusal of a schema, or "", and the errors that lint reports."""

    def judge(schema):
        definition, api = crd("lint.test", "Sample", spec_schema=schema), shared_cluster.api
        try:
            api.request("POST", api.path(definition["apiVersion"], definition["kind"]), definition, dryRun="All")
        except ApiError as error:
            assert error.status == 422, error
            return str(error), errors_in(manifests.dump([definition]))
        return "", errors_in(manifests.dump([definition]))

    return judge


@pytest.mark.parametrize("name", ACCEPTED)
def test_both_accept(name, verdicts):
    assert verdicts(ACCEPTED[name]) == ("", [])


@pytest.mark.parametrize("name", REFUSED)
def test_both_refuse(name, verdicts):
    refusal, errors = verdicts(REFUSED[name])
    assert refusal and errors


@pytest.mark.parametrize("name", COSTLY)
def test_the_cost_is_the_servers(name, verdicts):
    refusal, [error] = verdicts(COSTLY[name])
    theirs = re.findall(
        r"(?:rule cost|entire OpenAPIv3 schema) exceeds budget by factor of (?:more than )?([\d.]+)", refusal
    )
    assert float(re.findall(r"([\d.]+) times", error)[0]) == pytest.approx(float(theirs[0]), abs=0.01)


@pytest.mark.sweep
@corpus.each_release()
def test_no_real_crd_has_an_error(release):
    assert errors_in(release.text) == []
