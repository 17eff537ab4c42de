"""Cases for the rules that need a cluster. They share a control plane, so each has an API group of its own."""

from tests.harness.command import run
from tests.harness.parts import (
    OPTIONS,
    PLUGIN,
    chart,
    config_map,
    conversion_webhook,
    crd,
    resource,
    rule,
    text_fields,
    tracked_to,
    with_metadata,
)
from tests.harness.repository import write_files
from tests.rules.case import GADGETS, SETTINGS, Case

CASES = []


class Site:
    """One case's namespace and API group, both named after its rule."""

    def __init__(self, repo, name, cluster="rules_cluster"):
        self.cluster = repo.fixture(cluster)
        self.repo, self.name, self.group, self.api = repo, name, f"{name}.test", self.cluster.api
        self.crd = self.widgets()
        self.widget = resource(f"{self.group}/v1", "Widget", "first")
        self.settings = with_metadata(config_map("settings", colour="red"), namespace=name)
        self.owned = f"owners: [{{crds: ['*.{self.group}'], app: platform}}]\n"
        self.source = f"all.yaml --app {name} --namespace {name}"
        repo.env |= self.cluster.env
        self.api.namespace(name)

    def widgets(self, **options):
        return crd(self.group, "Widget", **options)

    def install_with_helm(self):
        self.repo.fixture("helm4")
        folder = write_files(self.repo.root.with_name("chart"), chart([self.crd]))
        run("helm", "install", "old", folder, "--namespace", self.name, env=self.repo.env | {"HOME": folder}).ok()
        self.api.wait_for_crd(f"widgets.{self.group}")

    def use_account(self, *rules):
        self.repo.env["KUBECONFIG"] = self.cluster.limited_user(self.name, list(rules))

    def audit(self, policy="", **apps):
        for name, objects in apps.items():
            self.repo.add(name, objects, plugin=PLUGIN)
        return self.repo.write_policy(policy).findings("audit --live")

    def handover(self, flags=""):
        return self.repo.findings(f"handover widgets.{self.group} --to external:bundle {flags}")

    def adopt(self, objects, flags=""):
        return self.repo.write("all.yaml", objects).findings(f"adopt {self.source} {flags}")

    def verify(self, planned, rendered=None):
        self.repo.write("all.yaml", planned).run(f"plan {self.source} --output plan.yaml").ok()
        if rendered is None:
            return self.repo.findings("verify plan.yaml")
        return self.repo.write("all.yaml", rendered).findings(f"verify plan.yaml {self.source}")

    def diff(self, new):
        return (
            self.repo.write("old.yaml", [self.crd]).write("new.yaml", [new]).findings("diff old.yaml new.yaml --live")
        )


def raises(name, subject="widgets.{}.test", mentions=()):
    """Adds a case. In the subject, `{}` stands for the rule's name."""

    def add(function):
        CASES.append(Case(name, subject.format(name), list(mentions), lambda repo: function(Site(repo, name))))

    return add


@raises("prerequisite-unmet", "CustomResourceDefinition/widgets.{}.test", ["platform"])
def the_owner_has_not_synced(site):
    site.repo.write_policy(site.owned)
    return site.verify([site.crd, site.widget])


@raises("plan-stale", "plan and source", ["cmp plan", "widgets.plan-stale.test"])
def the_source_gains_a_crd(site):
    return site.verify([SETTINGS], [SETTINGS, site.crd])


@raises("undeclared-edit", "plain render and rewritten render", ["crd-steward"])
def the_declared_patches_explain_nothing(site):
    """No input should cause this, so the library that replays the declared patches is made to ignore them."""
    fault = {"sitecustomize.py": "import jsonpatch\njsonpatch.apply_patch = lambda data, *_, **__: data\n"}
    site.repo.env["PYTHONPATH"] = write_files(site.repo.root.with_name("fault"), fault)
    return site.verify([site.crd], [site.crd])


@raises("live-differs", "ConfigMap/{}/settings", ["data.colour"])
def a_live_value_was_edited(site):
    site.api.apply({**site.settings, "data": {"colour": "blue"}})
    return site.verify([site.settings], [site.settings])


@raises("live-unknown", "object counts", ["widgets."])
def the_account_may_list_only_crds(site):
    site.api.apply(site.crd)
    site.use_account(rule("apiextensions.k8s.io", "customresourcedefinitions", "list"))
    return site.audit(shop=[SETTINGS])


@raises("live-orphaned", mentions=["1 object", ".cmp.yaml"])
def no_app_ships_a_live_crd(site):
    site.api.apply(site.crd, site.widget, manager="kubectl")
    return site.audit(shop=[SETTINGS])


@raises("live-wrong-holder", mentions=["platform", "old", "cmp handover"])
def helm_holds_an_apps_crd(site):
    site.install_with_helm()
    return site.audit(site.owned, platform=[site.crd])


@raises("live-helm-will-delete", mentions=["old", "helm upgrade", "--apply"])
def a_release_stops_rendering_its_crd(site):
    site.install_with_helm()
    write_files(site.repo.root / "chart", chart([SETTINGS]))
    return site.audit(f"releases: [{{name: old, namespace: {site.name}, chart: ./chart}}]")


@raises("live-will-prune", mentions=["shop", "1 object", "cmp handover"])
def an_app_stops_rendering_a_tracked_crd(site):
    site.api.apply(tracked_to("shop", site.crd), site.widget)
    return site.audit(shop=[SETTINGS])


@raises("live-drift", mentions=["platform", "spec.colour"])
def the_live_crd_lacks_a_field(site):
    site.api.apply(site.widgets(spec_schema=text_fields("size")))
    return site.audit(platform=[site.widgets(spec_schema=text_fields("size", "colour"))])


@raises("live-stored-version", mentions=["platform", "v1beta1", "storedVersions"])
def the_owner_drops_a_stored_version(site):
    site.api.apply(site.widgets(versions=("v1beta1", "v1")))
    return site.audit(platform=[site.crd])


@raises("live-terminating", mentions=["finalizers"])
def a_finalizer_holds_a_deleted_crd(site):
    site.api.apply(with_metadata(site.crd, finalizers=["example.com/never"]))
    site.api.delete(site.crd)
    return site.audit(platform=[site.crd])


@raises("live-conversion-down", mentions=["converter"])
def a_conversion_webhook_has_no_service(site):
    site.api.apply(site.widgets(versions=("v1", "v2"), conversion=conversion_webhook("converter")))
    return site.audit(platform=[site.crd])


@raises("live-not-installed", mentions=["platform"])
def an_app_has_not_synced(site):
    return site.audit(platform=[site.crd])


@raises("live-skip-needed", mentions=["shop", "strip: skip"])
def a_stripped_crd_is_still_tracked(site):
    site.api.apply(tracked_to("shop", site.crd))
    return site.audit(f"{site.owned}strip: skip", platform=[site.crd], shop=[site.crd, SETTINGS])


@raises("live-skip-unneeded", "policy", ["strip: skip"])
def no_stripped_crd_is_tracked(site):
    site.api.apply(site.crd)
    return site.audit(f"{site.owned}strip: skip", platform=[site.crd], shop=[site.crd, SETTINGS])


@raises("handover-failed", mentions=["patch"])
def the_account_may_not_hand_over(site):
    site.api.apply(site.crd, manager="kubectl")
    site.use_account(rule("*", "*", "get list"))
    return site.handover("--apply")


@raises("handover-owner", mentions=["platform", "bundle"])
def the_policy_names_another_owner(site):
    site.api.apply(site.crd, manager="kubectl")
    site.repo.write_policy(site.owned)
    return site.handover()


@raises("handover-conversion", mentions=["converter"])
def the_crd_has_a_conversion_webhook(site):
    site.api.apply(tracked_to("shop", site.widgets(conversion=conversion_webhook("converter"))))
    return site.handover()


@raises("adopt-held", "ConfigMap/{}/settings", ["rival", "--take-ownership"])
def another_app_tracks_the_object(site):
    site.api.apply(tracked_to("rival", site.settings))
    return site.adopt([site.settings])


@raises("adopt-generated", "ConfigMap/{}/settings", ["Widget"])
def an_operator_generates_the_object(site):
    uid = site.api.apply(site.crd, site.widget)["metadata"]["uid"]
    owner = {"apiVersion": f"{site.group}/v1", "kind": "Widget", "name": "first", "uid": uid, "controller": True}
    site.api.apply(with_metadata(site.settings, ownerReferences=[owner]))
    return site.adopt([site.settings])


@raises("adopt-rejected", "ConfigMap/{}/settings", ["immutable"])
def the_render_changes_an_immutable_object(site):
    site.api.apply({**site.settings, "immutable": True})
    return site.adopt([{**site.settings, "data": {"colour": "blue"}}])


@raises("adopt-destroy", "ConfigMap/{}/settings", ["prun"])
def a_tracked_object_is_not_rendered(site):
    site.api.apply(tracked_to(site.name, site.settings))
    return site.adopt([config_map("other")])


@raises("adopt-unprotected", "Namespace/{}", ["Prune=false,Delete=false"])
def a_namespace_has_sync_options_of_its_own(site):
    return site.adopt([resource("v1", "Namespace", site.name, {OPTIONS: "ServerSideApply=true"})])


@raises("adopt-failed", "ConfigMap/{}/settings", ["patch"])
def the_account_may_not_adopt(site):
    site.api.apply(site.settings)
    site.use_account(rule("*", "*", "get list"))
    return site.adopt([site.settings], "--apply")


@raises("object-deleted", "Widget/first", ["widgets.object-deleted.test"])
def a_crd_with_objects_is_removed(site):
    site.api.apply(site.crd, site.widget)
    return site.diff(GADGETS)


@raises("objects-unchecked", mentions=["Widget/first"])
def only_a_new_webhook_can_convert_the_objects(site):
    site.api.apply(site.crd, site.widget)
    return site.diff(site.widgets(versions=("v2",), conversion=conversion_webhook("converter")))


@raises("storage-not-migrated", mentions=["converter"])
def the_conversion_webhook_of_a_migration_is_down(site):
    site.api.apply(site.widgets(versions=("v1", "v2"), conversion=conversion_webhook("converter")))
    return site.repo.findings(f"migrate-storage widgets.{site.group} --to v2")
