"""What `cmp verify` reports when a check fails."""

from cmp.rule_tables import Rule

PREREQUISITE_UNMET = Rule(
    "prerequisite-unmet",
    "error",
    "An object that the plan requires is absent from the cluster, or not ready. Sync or apply its provider first.",
)
PLAN_STALE = Rule(
    "plan-stale",
    "error",
    "The source now needs something that the plan does not list. Write the plan again with `cmp plan`.",
)
UNDECLARED_EDIT = Rule(
    "undeclared-edit",
    "error",
    "The rewritten render differs from the plain one in a way that no declared edit explains. This is a fault in "
    "crd-steward: do not sync the app, and report it.",
)
LIVE_DIFFERS = Rule(
    "live-differs",
    "error",
    "A rendered object is absent from the cluster, or differs from it by more than declared edits and server "
    "defaults. Sync the app, or put the change into its source.",
)

RULES = (PREREQUISITE_UNMET, PLAN_STALE, UNDECLARED_EDIT, LIVE_DIFFERS)
