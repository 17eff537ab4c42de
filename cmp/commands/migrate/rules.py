"""What `cmp migrate` reports."""

from cmp.rule_tables import Rule

DIFFERS = Rule("migrate-differs", "error", "The plugin form renders other objects than the native one.")
ADDS = Rule("migrate-adds", "info", "The plugin adds objects, which the AppProject must allow, or a gate's image.")
COPIES = Rule("migrate-copies", "info", "Values or a policy were copied to where the plugin can see them.")
POLICY_NOT_WATCHED = Rule(
    "policy-not-watched", "warning", "manifest-generate-paths leaves out the policy, so a change to it goes unnoticed."
)

RULES = (DIFFERS, ADDS, COPIES, POLICY_NOT_WATCHED)
