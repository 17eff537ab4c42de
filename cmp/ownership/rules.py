"""What the rewrite reports about who owns and provides CRDs."""

from cmp.findings import Rule

APP_UNNAMED = Rule(
    "app-unnamed", "warning", "The policy gives CRDs to apps, and the render has no app name to compare with them."
)
POLICY_OVERRULED = Rule(
    "policy-overruled", "warning", "A repository's rule names another owner than the administrator's, which wins."
)
HOOK_CRD = Rule(
    "hook-crd",
    "error",
    "A CRD is a hook, so each sync deletes it with all its objects. A PreSync Job may need it, so it stays one.",
)
HOOK_NAMESPACE = Rule("hook-namespace", "warning", "A Namespace is a hook, so each sync deletes it with all it holds.")
HOOK_WRITES_CRDS = Rule("hook-writes-crds", "warning", "A hook Job may apply CRDs itself, whatever the policy says.")
NAMESPACE_STILL_TRACKED = Rule(
    "namespace-still-tracked",
    "warning",
    "Someone else owns a rendered Namespace. While this app tracks the live one, deleting the app deletes it.",
)
UNKNOWN_KIND = Rule("unknown-kind", "warning", "Nobody is known to provide the CRD of a rendered custom resource.")

RULES = (
    APP_UNNAMED,
    POLICY_OVERRULED,
    HOOK_CRD,
    HOOK_NAMESPACE,
    HOOK_WRITES_CRDS,
    NAMESPACE_STILL_TRACKED,
    UNKNOWN_KIND,
)
