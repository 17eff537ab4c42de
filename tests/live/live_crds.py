"""One test's corner of a cluster: two CRDs with objects in them, and the tools that could delete them."""

import sys

from tests.harness import manifests
from tests.harness.command import run, run_cmp
from tests.harness.parts import chart, crd, resource
from tests.harness.processes import wait_for
from tests.harness.repository import write_files

KINDS = ("Widget", "Gadget")
KILLED = -9

# Runs cmp, and kills it as soon as its first write has reached the cluster.
_KILL_AFTER_ONE_WRITE = """
import os, signal, sys, threading
from cmp.__main__ import main
from cmp.clients.cluster import Cluster

update, one_at_a_time = Cluster.update, threading.Lock()

def update_then_die(*args):
    with one_at_a_time:
        update(*args)
        os.kill(os.getpid(), signal.SIGKILL)

Cluster.update = update_then_die
sys.argv[0] = "crd-steward"
main()
"""


class LiveCrds:
    def __init__(self, cluster, folder, name):
        self.cluster, self.folder, self.name, self.group = cluster, folder, name, f"{name}.example.com"
        self.definitions = [crd(self.group, kind) for kind in KINDS]
        self.names = [item["metadata"]["name"] for item in self.definitions]
        self.env = {**cluster.env, "HOME": folder}
        cluster.api.namespace(name)

    def helm(self, *args):
        return run("helm", *args, "--namespace", self.name, env=self.env, cwd=self.folder)

    def release(self, name="old", *flags, crds=True):
        """Installs or upgrades a chart that has the CRDs among its templates."""
        template = "{{- if .Values.crds }}\n" + manifests.dump(self.definitions) + "{{- end }}\n"
        other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\n"
        folder = write_files(self.folder / "chart", chart(template) | {"templates/other.yaml": other})
        return self.helm("upgrade", "--install", name, folder, f"--set=crds={str(crds).lower()}", *flags)

    def kubectl_apply(self, *flags):
        return self.cluster.kubectl("apply", "--filename=-", *flags, stdin=manifests.dump(self.definitions))

    def fill(self) -> dict:
        """Adds the users' data, and returns the identity of everything that must survive."""
        for name, kind in zip(self.names, KINDS, strict=True):
            self.cluster.api.wait_for_crd(name)
            self.cluster.api.apply(resource(f"{self.group}/v1", kind, "data"))
        assert len(self.identities()) == 4
        return self.identities()

    def identities(self) -> dict:
        api = self.cluster.api
        crds = [item for item in map(api.crd, self.names) if item and not item["metadata"].get("deletionTimestamp")]
        objects = [each for item in crds for each in api.list(f"{self.group}/v1", item["spec"]["names"]["kind"])]
        return {(item["kind"], item["metadata"]["name"]): item["metadata"]["uid"] for item in (*crds, *objects)}

    def assert_lost(self):
        wait_for(lambda: not any(map(self.cluster.api.crd, self.names)), "the CRDs to be deleted", timeout=60)

    def metadata(self) -> dict:
        return self.cluster.api.crd(self.names[0])["metadata"]

    def handover(self, to, *flags, **env):
        return run_cmp("handover", f"*.{self.group}", "--to", to, *flags, env=self.env | env, cwd=self.folder)

    def hand_over_with_kills(self, to, *flags) -> int:
        """`--apply`, killed after each write and started again. Returns the status of the run that wrote nothing."""
        before = self.identities()
        for attempt in range(10):
            arguments = ("handover", f"*.{self.group}", "--to", to, "--apply", *flags)
            result = run(sys.executable, "-c", _KILL_AFTER_ONE_WRITE, *arguments, env=self.env, cwd=self.folder)
            assert self.identities() == before
            if result.status != KILLED:
                assert attempt, f"nothing was written:\n{result.stdout}{result.stderr}"
                return result.status
        raise AssertionError("the handover keeps writing")
