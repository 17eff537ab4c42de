"""What must hold after a first sync, for any app."""

from tests.harness.manifests import dig
from tests.harness.processes import wait_for
from tests.real.app import App

LONGEST_CRD_WAIT = 10
MANAGED_BY = "app.kubernetes.io/managed-by"
GATES = f"{MANAGED_BY}=crd-steward,app.kubernetes.io/component=gate"


def is_ours(item: dict) -> bool:
    return dig(item, "metadata", "labels", MANAGED_BY) == "crd-steward"


def our_pods(pods: list[dict]) -> list[dict]:
    return [pod for pod in pods if is_ours(pod)]


def live_gates(api) -> list[dict]:
    return api.list("v1", "ConfigMap", labelSelector=GATES)


def live_objects(app: App) -> dict[tuple[str, str, str], dict]:
    """The app's resources that exist and are not being deleted, by kind, namespace and name. Hooks are left out."""
    found = {}
    for item in app.status().resources:
        version = "/".join(filter(None, (item.get("group"), item["version"])))
        live = app.api.get(version, item["kind"], item["name"], item.get("namespace"))
        if live and not item.get("hook") and not live["metadata"].get("deletionTimestamp"):
            found[item["kind"], item.get("namespace", ""), item["name"]] = live
    return found


def check_no_gate_is_left(api) -> None:
    wait_for(lambda: not live_gates(api), "the gates to go", 30, interval=1)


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
    assert our_pods(again.pods) == []
    assert versions() == before
    app.settled()


def check_afterwards(app: App) -> None:
    app.settled()
    check_no_gate_is_left(app.api)
    check_a_second_sync_changes_nothing(app)
    app.delete()
    check_no_gate_is_left(app.api)
