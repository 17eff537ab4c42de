"""The findings of an audit."""

from cmp.rule_tables import Rule

CRD_MULTIPLE_OWNERS = Rule(
    "crd-multiple-owners",
    "error",
    "Several apps apply one CRD to a cluster, and the last to sync overwrites the others with no warning. "
    "Name one owner in the policy and move the other apps to the plugin.",
)
NAMESPACE_MULTIPLE_OWNERS = Rule(
    "namespace-multiple-owners",
    "error",
    "Several apps apply one Namespace, so pruning or deleting any of them can delete it with all that it holds. "
    "Name one owner in the policy and move the other apps to the plugin.",
)
OBJECT_MULTIPLE_OWNERS = Rule(
    "object-multiple-owners",
    "error",
    "Several apps apply one cluster-scoped object and take it from each other on every sync. "
    "Switch it off, or rename it, in all but one.",
)
CRD_MISSING = Rule(
    "crd-missing",
    "error",
    "An app uses or strips a CRD that nothing supplies on its cluster. "
    "Add an app that ships it, or declare its owner as `external` or `operator`.",
)
OWNER_NOT_FOUND = Rule(
    "owner-not-found",
    "error",
    "The policy names an owner that is no app or release in the repository. Correct the name, or use `external`.",
)
OWNER_DOES_NOT_SHIP = Rule(
    "owner-does-not-ship",
    "error",
    "The app that the policy names as owner does not apply the CRD or Namespace. "
    "Turn on its chart's switch for CRDs, or name another owner.",
)
POLICY_RULE_UNUSED = Rule(
    "policy-rule-unused",
    "warning",
    "A pattern in the policy matches nothing that any app ships or uses. Correct it or remove it.",
)
SHIPPED_BY_NON_OWNER = Rule(
    "shipped-by-non-owner",
    "error",
    "An app applies a CRD or Namespace that the policy gives to someone else, because it is native or cannot see "
    "that policy. Run `cmp migrate` on it, or pass it the policy.",
)
CRD_SECOND_WRITER = Rule(
    "crd-second-writer",
    "warning",
    "An operator or a hook Job can write a CRD that has another owner, and no rewrite can stop it. "
    "Switch off its CRD management, or make it the owner with `operator`.",
)
PROJECT_FORBIDS_OBJECT = Rule(
    "project-forbids-object",
    "error",
    "The app's AppProject does not permit an object that the plugin adds, so the sync is refused. "
    "Permit that kind in the project, or switch off the gate or the report.",
)
CONSUMER_NOT_AFTER_OWNER = Rule(
    "consumer-not-after-owner",
    "warning",
    "Nothing makes an app wait for the app that supplies its CRDs, so on a cold cluster its first sync can fail. "
    "Give it a later sync wave under a common parent.",
)
DEPENDENCY_CYCLE = Rule(
    "dependency-cycle",
    "error",
    "Apps need each other's CRDs, so none of them can be the first on a cold cluster. "
    "Move the CRDs into an app of their own.",
)
APP_WAVES_DO_NOT_WAIT = Rule(
    "app-waves-do-not-wait",
    "warning",
    "An app-of-apps puts its child Applications in waves, but Argo CD has no health check for Applications, so "
    "the waves do not wait for them. Add the check to argocd-cm.",
)
NO_RETRY_POLICY = Rule(
    "no-retry-policy",
    "warning",
    "An app that waits on another app, or on an early wave, has no retry policy. Set `syncPolicy.retry`.",
)
CRD_ADDED = Rule("crd-added", "info", "The change brings a new CRD to a cluster.")
CRD_DROPPED = Rule(
    "crd-dropped",
    "warning",
    "After the change no app applies a CRD. It stays in the cluster with nobody to upgrade it, "
    "until you give it an owner or delete it.",
)
CRD_MOVED = Rule(
    "crd-moved",
    "warning",
    "The change moves a CRD to another owner. Follow the sequence in the message.",
)
CHANGE_COULD_PRUNE = Rule(
    "change-could-prune",
    "error",
    "The change can make Argo CD or Helm delete a CRD or a Namespace, and all its objects with it. "
    "Protect the live object first, and remove it in a later commit.",
)
CHANGE_NOT_COMPARED = Rule(
    "change-not-compared",
    "warning",
    "An app could not be rendered at the base revision, so what the change does to its CRDs is unknown. "
    "Review that app's change yourself.",
)
OWNERSHIP_STALE = Rule(
    "ownership-stale",
    "error",
    "OWNERSHIP.md or ownership.json differs from what the repository renders. Run `cmp audit --write` and commit.",
)
APP_NOT_AUDITED = Rule(
    "app-not-audited",
    "error",
    "An app could not be expanded or rendered, so the audit says nothing of it. "
    "This is how SARIF shows an entry of `coverage.missed`.",
)

RULES: tuple[Rule, ...] = tuple(value for value in list(globals().values()) if isinstance(value, Rule))
