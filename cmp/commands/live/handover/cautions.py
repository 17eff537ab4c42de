"""What the protection does not cover, and the way back.

tests/live/test_helm_behaviour.py establishes each claim about Helm on Helm 3 and 4. Change the two together.
"""

from collections.abc import Iterator, Sequence

from cmp.commands.live.handover.steps import Handover

_BEFORE_HELM_LETS_GO = (
    "Do not run `helm uninstall` before the upgrade. It reads `keep` from the stored manifest, not from the live "
    "object, and deletes it with everything in it.",
    "`helm upgrade --force` (`--force-replace` in Helm 4) wipes the protection. After any other upgrade, run this "
    "command again before the one that lets go.",
    "A post-renderer is no way around this: when `cmp render` drops an unprotected CRD, Helm deletes it.",
)
_AFTER_HELM_LETS_GO = (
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


def cautions_for(handovers: Sequence[Handover]) -> list[str]:
    return list(dict.fromkeys(caution for handover in handovers for caution in _cautions(handover)))


def _cautions(handover: Handover) -> Iterator[str]:
    for holder in handover.former:
        holds = holder.state != "released"
        if holder.kind == "helm":
            yield from _BEFORE_HELM_LETS_GO if holds else ()
            yield from _AFTER_HELM_LETS_GO if holds or not holder.is_anonymous else ()
        elif holder.kind == "kubectl":
            yield _KUBECTL
        elif holds and holder.name not in handover.marks.owner_references:
            yield _OLD_APP if holder.kind == "app" else _OLD_TOOL.format(holder)
    if handover.owner.kind == "helm":
        yield _NEW_RELEASE
