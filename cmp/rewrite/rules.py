"""What the rewrite reports about itself."""

from cmp.findings import Rule

PATCH_UNMATCHED = Rule("patch-unmatched", "warning", "A patch in the policy matches no rendered object.")
ALL_SKIPPED = Rule(
    "all-skipped", "warning", "The app applies nothing, and its Skip objects keep Argo CD from noticing that."
)

RULES = (PATCH_UNMATCHED, ALL_SKIPPED)
