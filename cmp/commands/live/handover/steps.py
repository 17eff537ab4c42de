"""Works out where one handover stands: its two patches, its steps, and what the user must take care of.

Everything follows from the live object, so no state is kept between runs. Each patch is one write of metadata, so a
run that is killed leaves it either done or not begun.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import Any, Literal

from cmp.argocd import sync
from cmp.argocd.plugin import BUNDLE_LABEL, MANAGED_BY, OWNER
from cmp.argocd.tracking import INSTALLATION_ID, INSTANCE_LABELS, TRACKING_ID, Tracking, app_in_tracking_id
from cmp.commands.live.holders import ClusterRecords, Holder, defining_managers, holders_of
from cmp.commands.live.metadata import annotated_owner, metadata_patch, protective_annotation, terminating_since
from cmp.commands.live.owners import LiveOwner
from cmp.commands.live.releases import RELEASE_NAME, RELEASE_NAMESPACE, annotated_release
from cmp.kube.managed_fields import FieldManager, field_managers
from cmp.kube.resource import Resource
from cmp.kube.secrets import LAST_APPLIED

# `ready` is for `--apply` to do, `yours` and `unknown` are for the user, and `waiting` needs an earlier step first.
StepState = Literal["done", "ready", "yours", "unknown", "waiting", "skipped"]


@dataclass(frozen=True)
class HandoverStep:
    name: Literal["backup", "protect", "let-go", "transfer"]
    state: StepState
    text: str


@dataclass(frozen=True)
class Handover:
    """One object on its way to `owner`. A patch is None once there is nothing left for it to do."""

    live: Resource
    owner: LiveOwner
    holders: list[Holder]
    # The holders other than the new owner.
    former: list[Holder]
    protection: dict[str, Any] | None
    transfer: dict[str, Any] | None

    @property
    def is_released(self) -> bool:
        return all(holder.state == "released" for holder in self.former) and not terminating_since(self.live)

    @property
    def is_complete(self) -> bool:
        """Whether it is transferred. It need not be protected: from then on the new owner's manifest decides that."""
        return self.is_released and self.transfer is None


def assess(live: Resource, owner: LiveOwner, records: ClusterRecords, let_go: Collection[str] = ()) -> Handover:
    """Find where an object's handover stands. `let_go` releases holders of unknown state, never one seen to hold it."""
    holders = [_confirmed(holder, let_go) for holder in holders_of(live, records)]
    former = [each for each in holders if not owner.is_holder(each, live) and not _may_be_new_app(each, owner, records)]
    transfer = _transfer_patch(live, owner, former, records.argo.tracking)
    return Handover(live, owner, holders, former, _protection_patch(live, owner), transfer)


def _confirmed(holder: Holder, let_go: Collection[str]) -> Holder:
    if holder.state == "unknown" and (holder.name in let_go or holder.name.rpartition("/")[2] in let_go):
        return Holder(holder.kind, holder.name, "released", "confirmed with --let-go")
    return holder


def _may_be_new_app(holder: Holder, owner: LiveOwner, records: ClusterRecords) -> bool:
    """Whether the holder is just Argo CD's field manager, which the new app shares. That alone prunes nothing."""
    is_settled = holder.state == "released" or records.argo.runs_elsewhere
    return holder.kind == "app" and holder.is_anonymous and owner.kind == "app" and is_settled


def _protection_patch(live: Resource, owner: LiveOwner) -> dict[str, Any] | None:
    """The patch that stops Helm, Argo CD and the garbage collector from deleting the object.

    Its ownerReferences go now and not at the transfer, because removing the old owner would delete the object too.
    """
    references = {} if owner.kind == "operator" else {"ownerReferences": None}
    return metadata_patch(live, {sync.HELM_RESOURCE_POLICY: "keep", **protective_annotation(live)}, {}, **references)


def _transfer_patch(
    live: Resource, owner: LiveOwner, former: Sequence[Holder], tracking: Tracking
) -> dict[str, Any] | None:
    """The patch that removes what the `former` holders left behind and names the new owner. The protection stays."""
    managers = field_managers(live)
    kept = [manager for manager in managers if not _is_former_manager(manager, live, owner, former)]
    annotations: dict[str, str | None] = {OWNER: owner.name}
    labels = dict.fromkeys(_former_labels(live, owner, former, tracking))
    if (tracked := app_in_tracking_id(live)) and not owner.is_app(tracked):
        annotations |= dict.fromkeys((TRACKING_ID, INSTALLATION_ID))
    if former and not any(manager.owns("metadata", "annotations", LAST_APPLIED) for manager in kept):
        annotations[LAST_APPLIED] = None
    if any(holder.kind == "helm" and holder.name == str(annotated_release(live)) for holder in former):
        annotations |= dict.fromkeys((RELEASE_NAME, RELEASE_NAMESPACE))
        if live.labels.get(MANAGED_BY) == "Helm":
            labels[MANAGED_BY] = None
    if annotated_owner(live) == owner.name:
        # A label that the new owner renders stays, as its next sync would only put it back.
        new = [manager for manager in kept if manager.owns("metadata", "annotations", OWNER)]
        labels = {key: None for key in labels if not any(each.owns("metadata", "labels", key) for each in new)}
    if owner.kind == "helm":
        annotations |= {RELEASE_NAME: owner.name, RELEASE_NAMESPACE: owner.namespace}
        labels[MANAGED_BY] = "Helm"
    # The server ignores an empty list here, and takes one empty entry to mean "none".
    managed = {"managedFields": [manager.entry for manager in kept] or [{}]} if len(kept) < len(managers) else {}
    return metadata_patch(live, annotations, labels, **managed)


def _is_former_manager(manager: FieldManager, live: Resource, owner: LiveOwner, former: Sequence[Holder]) -> bool:
    """Whether to drop this entry of managedFields. The new owner's server-side apply would conflict with it."""
    if manager not in defining_managers(live) or owner.is_manager(manager):
        return False
    kinds = {holder.kind for holder in former}
    if manager.tool == "argo":
        # All apps apply under one name. Left in place, that entry lets the new app's sync clear the old app's fields.
        is_shared = owner.kind == "app" and (manager.applies or manager.owns("metadata", "annotations", OWNER))
        return "app" in kinds and not is_shared
    if manager.is_controller:
        return any(holder.name == manager.name for holder in former)
    return manager.tool in kinds


def _former_labels(live: Resource, owner: LiveOwner, former: Sequence[Holder], tracking: Tracking) -> list[str]:
    """The labels that name a former holder. Under label tracking, an app of that name could prune the object."""
    names = {holder.name.rpartition("/")[2] for holder in former if not holder.is_anonymous} - {owner.name}
    keys = dict.fromkeys((*INSTANCE_LABELS, *tracking.label_keys, BUNDLE_LABEL))
    return [key for key in keys if live.labels.get(key) in names]


def steps_of(handover: Handover, is_backed_up: bool, wants_backup: bool) -> list[HandoverStep]:
    live, owner, complete = handover.live, handover.owner, handover.is_complete
    what = "the CRD and its objects" if live.is_crd else "the Namespace object (not its contents)"
    backup: StepState = "done" if is_backed_up else "ready" if wants_backup and not complete else "skipped"
    protect: StepState = "done" if handover.protection is None else "skipped" if complete else "ready"
    if terminating_since(live):
        return [HandoverStep("backup", backup, f"Back up what is left of {what}.")]
    detach = ", and remove its ownerReferences" if live.owner_references and owner.kind != "operator" else ""
    imports = ", with the metadata that Helm needs to import it" if owner.kind == "helm" else ""
    # The protection removes the ownerReferences, so those holders need no step of their own.
    holders = [holder for holder in handover.former if holder.name not in live.owner_references]
    is_released = all(holder.state == "released" for holder in holders)
    return [
        HandoverStep("backup", backup, f"Back up {what}."),
        HandoverStep(
            "protect", protect, f"Protect it from Helm (keep) and Argo CD (Prune=false, Delete=false){detach}."
        ),
        *(_let_go_step(holder, owner, is_safe="ready" not in (backup, protect)) for holder in holders),
        HandoverStep(
            "transfer",
            "done" if complete else "ready" if is_released else "waiting",
            f"Remove the old holders' metadata and field ownership, and set {OWNER}: {owner.name}{imports}.",
        ),
    ]


def _let_go_step(holder: Holder, owner: LiveOwner, is_safe: bool) -> HandoverStep:
    if holder.state == "released":
        name = str(holder)[0].upper() + str(holder)[1:] if holder.kind == "app" else holder
        return HandoverStep("let-go", "done", f"{name} no longer holds it: {holder.evidence}.")
    text = _instruction(holder, owner)
    if holder.state == "holds":
        return HandoverStep("let-go", "yours" if is_safe else "waiting", f"{text} Now: {holder.evidence}.")
    advice = "Give --argo-context if Argo CD runs elsewhere, or confirm" if holder.kind == "app" else "Then confirm"
    text += f" Whether it still holds the object is unknown: {holder.evidence}."
    text += f" {advice} with --let-go {quote(holder.name)}."
    return HandoverStep("let-go", "unknown" if is_safe else "waiting", text)


def _instruction(holder: Holder, owner: LiveOwner) -> str:
    if holder.kind == "helm":
        release = "its Helm release" if holder.is_anonymous else holder
        return f"Upgrade {release} with a chart or values that no longer render it."
    if holder.kind == "app":
        return (
            f"Stop {holder} from applying it: give it to {owner} in .cmp.yaml with `strip: skip`, or take it out of "
            "the app's source. Then sync the app."
        )
    return f"Stop {holder} from writing it, without letting it delete it."


def cautions_of(handover: Handover) -> Iterator[str]:
    """What the protection does not cover, and the way back.

    tests/live/test_helm_behaviour.py shows each claim about Helm on Helm 3 and 4. Change the two together.
    """
    for holder in handover.former:
        holds = holder.state != "released"
        if holder.kind == "helm":
            yield from _BEFORE_HELM_UPGRADE if holds else ()
            yield from _AFTER_HELM_UPGRADE if holds or not holder.is_anonymous else ()
        elif holder.kind == "kubectl":
            yield _KUBECTL
        elif holds and holder.name not in handover.live.owner_references:
            yield _OLD_APP if holder.kind == "app" else _OLD_TOOL.format(holder)
    if handover.owner.kind == "helm":
        yield _NEW_RELEASE


_BEFORE_HELM_UPGRADE = (
    "Do not run `helm uninstall` before the upgrade. It reads `keep` from the stored manifest, not from the live "
    "object, and deletes it with everything in it.",
    "`helm upgrade --force` (`--force-replace` in Helm 4) wipes the protection. After any other upgrade, run this "
    "command again before the one that drops the object.",
    "A post-renderer is no way around this: when `cmp render` drops an unprotected CRD, Helm deletes it.",
)
_AFTER_HELM_UPGRADE = (
    "The way back: after the move, an upgrade with the old values fails Helm's ownership check unless it is given "
    "--take-ownership.",
    "Do not `helm rollback` across the move. Even a rollback that fails puts the object back into the newest stored "
    "manifest, and `helm uninstall` then deletes it.",
)
_OLD_APP = (
    "If the old app renders sync options of its own, its next sync overwrites the protection. `strip: skip` does not "
    "depend on the protection, so prefer it."
)
_OLD_TOOL = "Only Helm and Argo CD heed the protection. Check that {} does not delete what it stops managing."
_KUBECTL = "Take it out of the files that kubectl applied: `kubectl delete -f` and `apply --prune` heed no protection."
_NEW_RELEASE = (
    "Write `helm.sh/resource-policy: keep` into the new chart too: without it there, `helm uninstall` of the new "
    "release deletes the object."
)
