"""What `cmp init` reports beside the policy that it writes."""

from cmp.rule_tables import Rule

OWNER_LOSES = Rule(
    "owner-copy-loses",
    "warning",
    "The proposed owner's copy lacks versions or fields that another app's copy has. Upgrade the owner's source, or "
    "name another owner, before the other app stops applying its copy.",
)
OWNERS_OVERLAP = Rule(
    "owners-overlap",
    "warning",
    "Apps of the same name run on several clusters, and no list of names gives each cluster exactly one owner. One "
    "cluster keeps two, so that none is left without. Rename one of the apps there.",
)
NEEDS_MIGRATION = Rule(
    "needs-migration",
    "warning",
    "A native app ships an object that the policy gives to another, and only plugin apps obey the policy. Run "
    "`cmp migrate` on it. For a Helm release outside Argo CD, turn the object off in its values.",
)
POLICY_OUT_OF_REACH = Rule(
    "policy-out-of-reach",
    "warning",
    "A plugin app ships an object that the policy gives to another, from a chart or repository where no `.cmp.yaml` "
    "of this one reaches it. Pass the policy as the `policy` parameter, or mount it as the administrator's file.",
)
PROPOSAL_INCOMPLETE = Rule(
    "proposal-incomplete",
    "warning",
    "An app could not be rendered, so the proposal does not know what it ships. Fix the cause, and run `cmp audit`.",
)

RULES = (OWNER_LOSES, OWNERS_OVERLAP, NEEDS_MIGRATION, POLICY_OUT_OF_REACH, PROPOSAL_INCOMPLETE)
