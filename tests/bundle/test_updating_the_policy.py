import pytest

from cmp.commands.bundle.policy_update import updated_policy
from cmp.commands.bundle.record import BundleOptions, next_version
from cmp.policy.reader import read_policy

BUNDLED = ["gadgets.a.test", "widgets.a.test", "widgets.b.test"]
SHIPPED = [*BUNDLED, "others.b.test", "others.c.test"]
RULE = """\
  # Kept by `cmp bundle --update-policy`.
  - crds:
      - gadgets.a.test
      - widgets.a.test
      - widgets.b.test
    external: crd-bundle
"""


def update(data, bundled=BUNDLED, **options):
    return updated_policy(data, ".cmp.yaml", BundleOptions(**options), bundled, SHIPPED)


def test_rules_give_up_only_what_is_bundled_and_comments_stay():
    before = """\
# Ours.
version: 1
strip: auto  # checked
owners:
  # All of this goes.
  - crds: ["*.a.test"]
    app: a

  # Some of this stays.
  - crds:
      - widgets.b.test
      - "*.b.test"  # the rest
    app: b
  - namespaces: [a]
    crds: [gadgets.a.test]
    app: a
# The end.
"""
    after = f"""\
# Ours.
version: 1
strip: auto  # checked
owners:

  # Some of this stays.
  - crds:
      - "*.b.test"  # the rest
    app: b
  - namespaces: [a]
    app: a
{RULE}# The end.
"""
    assert update(before.encode()).decode() == after


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"# only a comment\n",
        b"version: 1",
        b"version: 1\nowners: []  # none\nunowned: keep\n",
        b"version: 1\nowners:\n- crds: [widgets.a.test]\n  app: a\n",
        b"version: 1\nowners:\n  -\n    crds: [widgets.a.test]\n    app: a\n",
        b"version: 1\nowners: [{crds: [widgets.a.test], app: a}]\n",
        b'{"version": 1, "owners": []}',
        b"---\r\nversion: 1\r\nowners:\r\n  - {crds: [widgets.a.test], app: a}\r\n...\r\n",
        "version: 1\n".encode("utf-16"),
    ],
)
def test_any_layout_ends_with_the_bundle_as_only_owner(data):
    once = update(data)
    policy = read_policy(once, ".cmp.yaml")
    assert [(rule.kind, rule.names, list(rule.crds)) for rule in policy.owners] == [
        ("external", ("crd-bundle",), BUNDLED)
    ]
    assert policy.strip == "skip"
    assert update(once) == once


def test_a_crd_that_left_the_bundle_leaves_its_rule():
    policy = read_policy(update(update(b""), BUNDLED[:1]), ".cmp.yaml")
    assert [rule.crds for rule in policy.owners] == [("gadgets.a.test",)]


def test_an_application_can_deploy_the_bundle():
    [rule] = read_policy(update(b"", deployed_by=("*-crds",)), ".cmp.yaml").owners
    assert (rule.kind, rule.names) == ("app", ("*-crds",))


@pytest.mark.parametrize(
    ("old", "new"), [("0.1.9", "0.1.10"), ("1.0.0-rc.1", "1.0.0-rc.2"), ("1.0.0-rc", "1.0.0-rc.1")]
)
def test_the_next_version_is_a_later_one(old, new):
    assert next_version(old) == new
