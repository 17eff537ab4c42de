"""What must hold after a first sync, for any app."""

from tests.harness.manifests import dig
from tests.harness.parts import RBAC
from tests.harness.processes import wait_for
from tests.real.app import App, Sync

LONGEST_CRD_WAIT = 10
MANAGED_BY = "app.kubernetes.io/managed-by"
GATE_KINDS = (
    ("v1", "Pod"),
    ("v1", "ServiceAccount"),
    ("batch/v1", "Job"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    *((f"{RBAC}/v1", kind) for kind in ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")),
)


def is_ours(item: dict) -> bool:
    return dig(item, "metadata", "labels", MANAGED_BY) == "crd-steward"


def gate_pods(sync: Sync) -> list[dict]:
    return [pod for pod in sync.pods if is_ours(pod)]


def gate_objects(api) -> list[dict]:
    return [item for kind in GATE_KINDS for item in api.list(*kind, labelSelector=f"{MANAGED_BY}=crd-steward")]


def live_objects(app: App) -> dict[tuple[str, str, str], dict]:
    """The app's resources that exist and are not being deleted, by kind, namespace and name. Hooks are left out."""
    found = {}
    for item in app.status().resources:
        version = "/".join(filter(None, (item.get("group"), item["version"])))
        live = app.api.get(version, item["kind"], item["name"], item.get("namespace"))
        if live and not item.get("hook") and not live["metadata"].get("deletionTimestamp"):
            found[item["kind"], item.get("namespace", ""), item["name"]] = live
    return found


def check_the_gate_keeps_no_write_rights(api) -> None:
    def writers() -> list[str]:
        roles = [item for item in gate_objects(api) if "rules" in item]
        verbs = {
            item["metadata"]["name"]: {verb for rule in item["rules"] or [] for verb in rule["verbs"]} for item in roles
        }
        return [name for name, granted in verbs.items() if granted - {"get", "list", "watch"}]

    wait_for(lambda: not writers(), "the gate's write rights to go", 30, interval=1)


def check_a_second_sync_changes_nothing(app: App) -> None:
    def versions() -> dict:
        """Operators keep writing to the status of these objects, which changes no generation."""
        return {
            key: (item["metadata"]["uid"], item["metadata"].get("generation"))
            for key, item in live_objects(app).items()
        }

    before = versions()
    again = app.sync().ok()
    assert again.pruned == []
    assert gate_pods(again) == []
    assert versions() == before
    app.settled()


def check_deleting_leaves_no_gate(app: App) -> None:
    app.delete()
    wait_for(lambda: not gate_objects(app.api), "the gate's objects to go", 60, interval=1)


def check_afterwards(app: App) -> None:
    app.settled()
    check_the_gate_keeps_no_write_rights(app.api)
    check_a_second_sync_changes_nothing(app)
    check_deleting_leaves_no_gate(app)
