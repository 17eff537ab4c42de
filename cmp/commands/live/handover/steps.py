"""The steps of one handover, worked out afresh from the cluster on every run. No state is kept anywhere else."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from cmp.clients.cluster import Object
from cmp.commands.live.handover import patches
from cmp.commands.live.holders import Holder, Records, holders_of
from cmp.commands.live.marks import Marks
from cmp.commands.live.owners import Owner

State = Literal["done", "ready", "yours", "unknown", "waiting", "skipped"]


@dataclass(frozen=True)
class Step:
    name: Literal["backup", "protect", "let-go", "transfer"]
    state: State
    """`ready` is for `--apply` to do, `yours` and `unknown` are for the user, `waiting` needs an earlier step."""
    text: str


@dataclass(frozen=True)
class Handover:
    marks: Marks
    owner: Owner
    holders: list[Holder]
    former: list[Holder]
    """The holders other than the new owner."""
    protection: Object | None
    transfer: Object | None

    @property
    def is_released(self) -> bool:
        return all(holder.state == "released" for holder in self.former) and not self.marks.terminating_since

    @property
    def is_complete(self) -> bool:
        """The protection does not count: by now the new owner's manifest decides what the object carries."""
        return self.is_released and self.transfer is None


def assess(marks: Marks, owner: Owner, records: Records, let_go: Collection[str] = ()) -> Handover:
    """`let_go` names holders for whom the user vouches. That stands in for missing evidence, never against evidence."""
    holders = [_vouched(holder, let_go) for holder in holders_of(marks, records)]
    former = [
        holder for holder in holders if not owner.is_holder(holder, marks) and not _is_moot(holder, owner, records)
    ]
    transfer = patches.transfer(marks, owner, former, records.argo.tracking)
    return Handover(marks, owner, holders, former, patches.protection(marks, owner), transfer)


def steps_of(handover: Handover, backed_up: bool, wants_backup: bool) -> list[Step]:
    marks, complete = handover.marks, handover.is_complete
    what = "the CRD and its objects" if marks.is_crd else "the Namespace object (not its contents)"
    backup: State = "done" if backed_up else "ready" if wants_backup and not complete else "skipped"
    protect: State = "done" if handover.protection is None else "skipped" if complete else "ready"
    if marks.terminating_since:
        return [Step("backup", backup, f"Back up what is left of {what}.")]
    detach = ", and remove its ownerReferences" if marks.owner_references and handover.owner.kind != "operator" else ""
    steps = [
        Step("backup", backup, f"Back up {what}."),
        Step("protect", protect, f"Protect it from Helm (keep) and Argo CD (Prune=false, Delete=false){detach}."),
    ]
    # An ownerReference goes with the protection, so nobody has to be asked.
    asked = [holder for holder in handover.former if holder.name not in marks.owner_references]
    steps += [_let_go(holder, handover.owner, is_safe="ready" not in (backup, protect)) for holder in asked]
    released = all(holder.state == "released" for holder in asked)
    imports = ", with the metadata that Helm needs to import it" if handover.owner.kind == "helm" else ""
    text = f"Remove the old marks and field ownership, and set crd-steward/owner: {handover.owner.name}{imports}."
    return [*steps, Step("transfer", "done" if complete else "ready" if released else "waiting", text)]


def _let_go(holder: Holder, owner: Owner, is_safe: bool) -> Step:
    who = str(holder)
    if holder.state == "released":
        name = who[0].upper() + who[1:] if holder.kind == "app" else who
        return Step("let-go", "done", f"{name} has let go: {holder.evidence}.")
    text = _instruction(holder, owner)
    if holder.state == "holds":
        return Step("let-go", "yours" if is_safe else "waiting", f"{text} Now: {holder.evidence}.")
    look = "Give --argo-context if Argo CD runs elsewhere, or confirm" if holder.kind == "app" else "Then confirm"
    doubt = f"Whether it has let go is unknown: {holder.evidence}. {look} with --let-go {holder.name}."
    return Step("let-go", "unknown" if is_safe else "waiting", f"{text} {doubt}")


def _instruction(holder: Holder, owner: Owner) -> str:
    if holder.kind == "helm":
        release = "its Helm release" if holder.is_anonymous else holder
        return f"Upgrade {release} with a chart or values that no longer render it."
    if holder.kind == "app":
        return (
            f"Stop {holder} from applying it: give it to {owner} in .cmp.yaml with `strip: skip`, or take it out of "
            "the app's source. Then sync the app."
        )
    return f"Stop {holder} from writing it, without letting it delete it."


def _vouched(holder: Holder, let_go: Collection[str]) -> Holder:
    if holder.state == "unknown" and (holder.name in let_go or holder.name.rpartition("/")[2] in let_go):
        return Holder(holder.kind, holder.name, "released", "confirmed with --let-go")
    return holder


def _is_moot(holder: Holder, owner: Owner, records: Records) -> bool:
    """Argo CD's bare field manager may well be the new app's own, and an object that no app tracks is never pruned."""
    is_settled = holder.state == "released" or records.argo.elsewhere
    return holder.kind == "app" and holder.is_anonymous and owner.kind == "app" and is_settled
