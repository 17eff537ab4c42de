"""A policy that set up the gate's Job still opens, and `cmp init --update` removes what no longer means anything."""

import yaml

from tests.harness.parts import PLUGIN, config_map, crd, is_gate, resource
from tests.harness.repository import Repository

STORED = """\
version: 1
apps:
  "*":
    gate:
      roles: true
      networkPolicy: true
      clusterRoles: true
      pythonImage: registry.example.com/python:3
    order: {wakeUps: true}
  shop:
    gate:
      image: registry.example.com/kubectl:v1.34.0
      waitTimeout: 123  # The provider is slow.
rules:
  gate-cannot-start: info
  order-abandoned: error
waivers:
  - {rule: gate-cannot-start, reason: The quota is raised by hand.}
waits:
  - for: toys
    apps: [shop]
    kinds:
      - {group: toys.test, kind: Toy, plural: toys, scope: Cluster}
"""


def test_it_opens_and_the_update_changes_no_more_of_a_render_than_the_providers_name(cmp, tmp_path):
    repo = Repository(tmp_path).write(".cmp.yaml", STORED)
    repo.add("toys", [crd("toys.test", "Toy")], plugin=PLUGIN)
    repo.add("shop", [resource("toys.test/v1", "Toy", "a"), config_map("a")], plugin=PLUGIN)

    def render() -> list[dict]:
        return cmp("render", "--application=argocd/shop.yaml", cwd=tmp_path).ok().objects()

    before = render()
    cmp("init", "--update", cwd=tmp_path).ok()

    assert [item["data"]["timeout"] for item in before if is_gate(item)] == ["123"]
    assert str(render()[:-1]) == str(before[:-1]).replace(", from toys", "")
    updated = yaml.safe_load(repo.read(".cmp.yaml"))
    assert (updated["apps"]["shop"], updated["rules"]) == ({"gate": {"waitTimeout": 123}}, {"cannot-move": "error"})
    assert "*" not in updated["apps"]
    assert "waivers" not in updated
    assert "plural" not in repo.read(".cmp.yaml") and "# The provider is slow." in repo.read(".cmp.yaml")
