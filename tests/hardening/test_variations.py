"""Files as people save them give the clean result."""

import pytest
import yaml

from tests.harness.parts import chart, crd, resource
from tests.harness.repository import Repository, write_files

SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "comments": lambda text: ("# é\n" + text.replace("\n", "  # note\n", 1) + "# end").encode(),
    "empty-documents": lambda text: f"---\n---\n{text}---\n# nothing\n---\n".encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "trailing-tab": lambda text: text.replace("\n", "\t\n", 1).encode(),
}
FILES = ("apps/shop/all.yaml", ".cmp.yaml", "argocd/shop.yaml")


@pytest.fixture
def repo(tmp_path):
    objects = [crd("kept.test", "Gadget"), crd("shared.test", "Monitor"), resource("v1", "ConfigMap", "settings")]
    repo = Repository(tmp_path).add("shop", yaml.safe_dump_all(objects), plugin={"name": "crd-steward"})
    repo.write(".cmp.yaml", "version: 1\nowners:\n  - crds: ['*.shared.test']\n    external: bundle\n")
    return repo


@pytest.mark.parametrize("saving", SAVINGS)
def test_manifests_policies_and_applications(saving, repo, cmp):
    def results():
        rendered = cmp("render", "--application", "argocd/shop.yaml", cwd=repo.root).ok().objects()
        return rendered, cmp("audit", "--format", "json", cwd=repo.root).ok().json()["clusters"]

    clean = results()
    for name in FILES:
        (repo.root / name).write_bytes(SAVINGS[saving](repo.read(name)))
    assert results() == clean


@pytest.mark.parametrize("saving", SAVINGS)
def test_values(saving, helm4, repo, cmp):
    write_files(repo.root / "chart", chart("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Values.name }}\n"))
    (repo.root / "values.yaml").write_bytes(SAVINGS[saving]("other: 1\nname: chosen\n"))
    assert cmp("render", "chart", "-f", "values.yaml", cwd=repo.root).ok().objects()[0]["metadata"]["name"] == "chosen"


def test_letter_case_in_a_policy_is_named(repo, cmp):
    repo.write(".cmp.yaml", "version: 1\nOwners: []\n")
    assert "did you mean 'owners'?" in cmp("render", "apps/shop", cwd=repo.root).stderr
