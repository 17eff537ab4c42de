"""A repository of apps that need each other, and what `cmp init` and `cmp audit` say of it."""

import yaml

from tests.harness.parts import NAMESPACE, PLUGIN, application, config_map, in_wave
from tests.harness.repository import Repository

HEALTH = config_map(
    "argocd-cm", **{"resource.customizations.health.argoproj.io_Application": "return obj.status.health"}
)


class Apps(Repository):
    def __init__(self, root, cmp):
        super().__init__(root)
        self.cmp = cmp

    def put(
        self, name, objects, namespace=NAMESPACE, cluster="", wave=0, project="default", creates=True, plugin=PLUGIN
    ):
        options = ("CreateNamespace=true",) if creates else ()
        folder = f"apps/{cluster}/{name}" if cluster else f"apps/{name}"
        source = {"plugin": plugin} if plugin else {}
        app = application(name, namespace, cluster=cluster, sync_options=options, path=folder, **source)
        app["spec"] |= {"project": project}
        app["spec"]["syncPolicy"] = {"automated": {}, "syncOptions": list(options)}
        return self.write(f"{folder}/all.yaml", objects).write(f"argocd/{cluster}/{name}.yaml", [in_wave(wave, app)])

    def with_root(self, *objects):
        self.write("argocd/more.yaml", list(objects))
        return self.write("root.yaml", [application("root", "argocd", path="argocd", plugin=PLUGIN, retries=5)])

    def run(self, *args):
        return self.cmp(*args, cwd=self.root)

    def init(self, *args) -> list[dict]:
        self.warnings = self.run("init", "--format=json", *args).ok().json()["findings"]
        self.policy = yaml.safe_load(self.read(".cmp.yaml"))
        return self.policy["waits"]

    def findings(self) -> list[tuple[str, str]]:
        self.report = self.run("audit", "--format=json").json()
        return [(each["rule"], each["subject"]) for each in self.report["findings"] if each["severity"] != "info"]

    def verdicts(self) -> dict[str, str]:
        self.findings()
        self.apps = {app["name"]: app for app in self.report["clusters"][0]["apps"]}
        return {name: app["verdict"]["outcome"] for name, app in self.apps.items()}
