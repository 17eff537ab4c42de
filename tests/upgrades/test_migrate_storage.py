"""`cmp migrate-storage` against a real API server."""

import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import manifests
from tests.harness.parts import ADMISSION, conversion_webhook, crd, resource, text_fields
from tests.harness.processes import wait_for
from tests.harness.tools import SCRIPTS

NUMBERS = itertools.count()


class Toys:
    """A CRD whose objects were stored in v0, and whose storage version is now v1."""

    def __init__(self, cluster, cmp, folder, count=3, flip=True):
        self.cluster, self.api, self.cmp, self.folder = cluster, cluster.api, cmp, folder
        self.group = f"stored-{next(NUMBERS)}.test"
        self.name = f"toys.{self.group}"
        self.api.apply(self.crd("v0", "v1"))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.api.apply, map(self.toy, range(count))))
        if flip:
            self.api.apply(self.crd("v1", "v0"))

    def crd(self, *versions, fields=("size",), **more) -> dict:
        return crd(self.group, "Toy", spec_schema=text_fields(*fields), versions=versions, **more)

    def toy(self, number: int) -> dict:
        return resource(f"{self.group}/v0", "Toy", f"toy-{number:05}", spec={"size": f"{number:01000}"})

    def run(self, *flags, **options):
        return self.cmp("migrate-storage", self.name, *flags, env=self.cluster.env, cwd=self.folder, **options)

    def start(self, *flags) -> subprocess.Popen:
        command = [SCRIPTS / "cmp", "migrate-storage", self.name, "--apply", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | self.cluster.env, **pipes)

    @property
    def stored(self) -> list[str]:
        return self.api.crd(self.name)["status"]["storedVersions"]

    def versions(self) -> dict[str, str]:
        return {
            item["metadata"]["name"]: item["metadata"]["resourceVersion"]
            for item in self.api.list(f"{self.group}/v1", "Toy")
        }

    def specs_without_v0(self) -> list[dict]:
        """The API server cannot read an object that is stored in a version that the CRD lacks."""
        self.api.apply(self.crd("v1"))
        wait_for(lambda: not self.api.serves(f"{self.group}/v0", "Toy"), "v0 to go")
        return [item["spec"] for item in self.api.list(f"{self.group}/v1", "Toy")]


@pytest.fixture
def toys(shared_cluster, cmp, tmp_path):
    return lambda **options: Toys(shared_cluster, cmp, tmp_path, **options)


def test_a_dry_run_writes_nothing_and_apply_rewrites_backs_up_and_trims(toys):
    site = toys()
    before = site.versions()
    assert "Would rewrite 3 objects in v1" in site.run().ok().stdout
    assert (site.versions(), site.stored, list(site.folder.iterdir())) == (before, ["v0", "v1"], [])

    [done] = site.run("--apply", "--format=json").ok().json()["crds"]

    assert (done["state"], done["rewritten"], site.stored) == ("done", 3, ["v1"])
    assert set(site.versions().values()).isdisjoint(before.values())
    backup = (site.folder / done["backup"]).with_suffix(".objects.yaml")
    assert (len(manifests.load(backup.read_text())), backup.stat().st_mode & 0o777) == (3, 0o600)
    assert site.specs_without_v0() == [site.toy(number)["spec"] for number in range(3)]
    assert "nothing to do" in site.run("--apply").ok().stdout


def test_an_object_that_cannot_be_written_keeps_the_old_version(toys):
    site = toys()
    rules = [{"apiGroups": [site.group], "apiVersions": ["*"], "resources": ["toys"], "operations": ["UPDATE"]}]
    check = {"expression": "object.metadata.name != 'toy-00001'", "messageExpression": "string(object.spec.size)"}
    spec = {"matchConstraints": {"resourceRules": rules}, "validations": [check]}
    site.api.apply(
        resource(f"{ADMISSION}/v1", "ValidatingAdmissionPolicy", site.name, spec=spec),
        resource(
            f"{ADMISSION}/v1",
            "ValidatingAdmissionPolicyBinding",
            site.name,
            spec={"policyName": site.name, "validationActions": ["Deny"]},
        ),
    )
    result = site.run("--apply")
    assert (result.status, "toy-00001" in result.stdout, site.stored) == (1, True, ["v0", "v1"])
    assert "0" * 100 not in result.stdout + result.stderr


def test_nothing_is_trimmed_if_the_crd_changes_meanwhile_even_back_again(toys):
    site = toys()
    with site.start() as running:
        wait_for(lambda: list(site.folder.glob("*/*.objects.yaml")), "the backup")
        site.api.apply(site.crd("v0", "v1"))
        site.api.apply(site.crd("v1", "v0"))
        output, _ = running.communicate(timeout=120)
    assert (running.returncode, "changed meanwhile" in output, site.stored) == (1, True, ["v0", "v1"])


def test_a_conversion_webhook_that_is_down_is_said_first(toys):
    site = toys()
    site.api.apply(site.crd("v1", "v0", conversion=conversion_webhook("absent")))
    try:
        result = site.run("--apply")
    finally:
        site.api.apply(site.crd("v1", "v0", conversion={"strategy": "None"}))
    assert (result.status, "absent, does not exist" in result.stdout, list(site.folder.iterdir())) == (1, True, [])


def test_a_new_version_that_lacks_a_field_in_use_takes_a_flag(toys):
    site = toys(flip=False)
    new = manifests.dump([site.crd("v2", fields=("colour",))])
    refused = site.run("--new-copy=-", "--apply", stdin=new)
    assert (refused.status, "spec.size of 3 objects" in refused.stdout, site.stored) == (1, True, ["v0"])
    site.run("--new-copy=-", "--apply", "--allow-loss", stdin=new).ok()
    assert site.stored == ["v2"]


@pytest.mark.parametrize(("flags", "words"), [(["other.test"], "has no CRD other.test"), (["--to=v9"], "--new-copy")])
def test_a_wrong_argument_is_found_before_anything_is_written(flags, words, toys):
    site = toys()
    result = site.run("--apply", *flags)
    assert (result.status, result.stdout, words in result.stderr, site.stored) == (2, "", True, ["v0", "v1"])


@pytest.mark.parametrize("count", [700, pytest.param(10_000, marks=pytest.mark.sweep)])
def test_it_can_be_killed_and_run_again_while_objects_change_and_go(count, toys):
    site = toys(count=count)
    with site.start() as running:
        assert any(line.startswith("Rewriting") for line in running.stderr)
        running.kill()
    assert site.stored == ["v0", "v1"]

    with site.start() as running:
        assert any(line.startswith("Rewriting") for line in running.stderr)
        for number in range(count - 20, count):
            site.api.delete(site.toy(number))
            site.api.patch(site.toy(number - 20), {"metadata": {"labels": {"touched": "yes"}}})
        *_, usage = os.wait4(running.pid, 0)

    print(f"{count} objects took at most {usage.ru_maxrss // 1024} MiB")
    assert site.stored == ["v1"]
    assert site.specs_without_v0() == [site.toy(number)["spec"] for number in range(count - 20)]
