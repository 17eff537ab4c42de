"""The findings of the commands that ask a cluster."""

from cmp.rule_tables import Rule

UNKNOWN = Rule(
    "live-unknown",
    "warning",
    "The cluster withheld some evidence, so nothing is claimed about what it would show. Grant the access that the "
    "message names, or use another account.",
)
ORPHANED = Rule(
    "live-orphaned",
    "warning",
    "A live CRD that no app, release or operator supplies. Nothing will upgrade it or bring it back after a rebuild: "
    "give it an owner in the policy, or remove it once it has no objects.",
)
WRONG_HOLDER = Rule(
    "live-wrong-holder",
    "error",
    "Somebody other than the declared owner holds the live object, and can overwrite or delete it. Run `cmp handover`.",
)
HELM_WILL_DELETE = Rule(
    "live-helm-will-delete",
    "error",
    "The object is in a Helm release's stored manifest, unprotected, and is due to leave that release. The upgrade "
    "deletes it with all that it holds. Run `cmp handover --apply` first.",
)
WILL_PRUNE = Rule(
    "live-will-prune",
    "error",
    "Argo CD tracks the object to an app that no longer renders it, so the next prune deletes it with all that it "
    "holds. Run `cmp handover --apply` first, or render it again.",
)
DRIFT = Rule(
    "live-drift",
    "warning",
    "The live CRD differs from its owner's copy in Git. Sync the owner, or find out who else writes it.",
)
STORED_VERSION = Rule(
    "live-stored-version",
    "error",
    "The owner's copy lacks a version in the live `status.storedVersions`, so the API server will refuse it. Rewrite "
    "the stored objects and update the status first.",
)
TERMINATING = Rule(
    "live-terminating",
    "error",
    "The object is being deleted, which cannot be undone. Save what is left of it and clear what blocks the deletion.",
)
CONVERSION_DOWN = Rule(
    "live-conversion-down",
    "error",
    "The CRD's conversion webhook has no backend, so reads that need it fail and Argo CD can lose sight of the whole "
    "cluster. Start the webhook, or remove a stanza that is left over.",
)
NOT_INSTALLED = Rule("live-not-installed", "info", "Git ships a CRD that the cluster lacks. Sync its app.")
SKIP_NEEDED = Rule(
    "live-skip-needed",
    "info",
    "A CRD is still tracked to an app that strips it, so `strip: skip` must stay. `cmp handover` removes the tracking.",
)
SKIP_UNNEEDED = Rule(
    "live-skip-unneeded",
    "info",
    "No stripped CRD is tracked to the app that strips it, so this cluster no longer needs `strip: skip`.",
)

HANDOVER_FAILED = Rule(
    "handover-failed", "error", "A step of `cmp handover --apply` failed. Fix the cause and run it again: it continues."
)
HANDOVER_OWNER = Rule(
    "handover-owner",
    "warning",
    "The new owner is not the one in the policy, is no known Application, or has no copy of the CRD.",
)
HANDOVER_CONVERSION = Rule(
    "handover-conversion",
    "warning",
    "The CRD has a conversion webhook, which outlives the handover. Keep its Service running, or remove the stanza.",
)

ADOPT_HELD = Rule(
    "adopt-held",
    "error",
    "Another app or Helm release holds the object, so it is not adopted. Take it out of the render, or pass "
    "`--take-ownership`.",
)
ADOPT_GENERATED = Rule(
    "adopt-generated",
    "warning",
    "An operator generates the object, so it is left to that operator. Take it out of the render.",
)
ADOPT_REJECTED = Rule(
    "adopt-rejected",
    "error",
    "The API server refuses the rendered object, usually for an immutable field. Make the render match the live one.",
)
ADOPT_DESTROY = Rule(
    "adopt-destroy",
    "error",
    "The first sync would delete a live object: it is tracked to the app but not rendered, or is rendered as a hook or "
    "with `Force=true,Replace=true`. Render it as an ordinary object, or remove its tracking.",
)
ADOPT_UNPROTECTED = Rule(
    "adopt-unprotected",
    "warning",
    "The render's own sync options will replace the protection that adoption sets. Add `Prune=false,Delete=false` to "
    "them in Git.",
)
ADOPT_FAILED = Rule(
    "adopt-failed", "error", "`cmp adopt --apply` could not mark an object. Fix the cause and run it again."
)

RULES = (
    UNKNOWN,
    ORPHANED,
    WRONG_HOLDER,
    HELM_WILL_DELETE,
    WILL_PRUNE,
    DRIFT,
    STORED_VERSION,
    TERMINATING,
    CONVERSION_DOWN,
    NOT_INSTALLED,
    SKIP_NEEDED,
    SKIP_UNNEEDED,
    HANDOVER_FAILED,
    HANDOVER_OWNER,
    HANDOVER_CONVERSION,
    ADOPT_HELD,
    ADOPT_GENERATED,
    ADOPT_REJECTED,
    ADOPT_DESTROY,
    ADOPT_UNPROTECTED,
    ADOPT_FAILED,
)
