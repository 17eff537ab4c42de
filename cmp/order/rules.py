"""What the rewrite reports about order: what it could not move, and what no wave can fix."""

from cmp.findings import Rule

CANNOT_MOVE = Rule(
    "cannot-move", "warning", "Other objects need a workload running, and moving it earlier could hang the sync."
)
AUTHOR_ORDER_CONFLICT = Rule(
    "author-order-conflict", "warning", "A written wave or hook puts an object ahead of something that it needs."
)
WEBHOOK_CA_LATE = Rule(
    "webhook-ca-late", "warning", "A fail-closed webhook gets its CA at PostSync, so no wave can wait for it."
)
HOOK_NEEDS_SYNC_OBJECT = Rule(
    "hook-needs-sync-object", "warning", "A PreSync hook needs an ordinary object, which a first sync applies later."
)
WAVE_BLOCKED = Rule(
    "wave-blocked", "warning", "A load balancer, Ingress or autoscaler must turn healthy before the sync can go on."
)
CLAIM_BEFORE_CONSUMER = Rule(
    "claim-before-consumer", "warning", "A claim is in an earlier wave than its first pod, and may wait for that pod."
)
PRE_DELETE_HOOK = Rule("pre-delete-hook", "warning", "Argo CD 3.3 and later run this hook when the app is deleted.")
NO_GATE = Rule("no-gate", "warning", "A CRD appears at run time and no gate waits for it, so the sync may race it.")
NEEDS_RETRIES = Rule("needs-retries", "info", "A webhook can refuse requests for a moment after its workload is ready.")
OVERRIDE_UNMATCHED = Rule("override-unmatched", "warning", "An ordering override in the policy names no object.")

RULES = (
    CANNOT_MOVE,
    AUTHOR_ORDER_CONFLICT,
    WEBHOOK_CA_LATE,
    HOOK_NEEDS_SYNC_OBJECT,
    WAVE_BLOCKED,
    CLAIM_BEFORE_CONSUMER,
    PRE_DELETE_HOOK,
    NO_GATE,
    NEEDS_RETRIES,
    OVERRIDE_UNMATCHED,
)
