"""What `cmp bundle` reports. After an error, nothing is written."""

from cmp.rule_tables import Rule

CHOICE_NEEDED = Rule(
    "bundle-choice-needed",
    "error",
    "Apps ship copies of a CRD that differ, and nothing says which to bundle. Give `--choose CRD=APP`, or name an "
    "owner in the policy.",
)
SOURCE_GONE = Rule(
    "bundle-source-gone",
    "error",
    "The app that a bundled CRD came from no longer ships it. Restore that source, `--choose` another app, or let the "
    "CRD go with `--exclude`.",
)
DRIFT = Rule(
    "bundle-drift",
    "error",
    "With `--check`: a file of the bundle is not what its sources give now. Run `cmp bundle` and commit the result.",
)
STRAY_FILE = Rule(
    "bundle-stray-file",
    "error",
    "A file that `cmp bundle` did not write would be applied with the bundle. Move it out.",
)
CONVERSION_WEBHOOK = Rule(
    "bundle-conversion-webhook",
    "warning",
    "A bundled CRD converts its versions through a webhook, which does not run yet when the bundle is applied. Leave "
    "it with its operator (`--exclude`), or keep the Service's name and CA in step with that app.",
)
LOSS = Rule(
    "bundle-loses",
    "warning",
    "The bundled copy of a CRD lacks versions or fields that another app's copy has. "
    "Choose a newer source if they are in use.",
)
MIXED_RELEASES = Rule(
    "bundle-mixed-releases",
    "warning",
    "CRDs of one API group come from different apps at different releases. Choose one app for the whole group.",
)
UNPINNED = Rule(
    "bundle-source-unpinned",
    "warning",
    "A source follows a branch or a version range, so the bundle can change with no commit. Pin its revision.",
)
POLICY_PENDING = Rule(
    "bundle-policy-pending",
    "warning",
    "The repository's policy does not give a bundled CRD to the bundle, so apps still apply it. Once the bundle is "
    "applied, run `cmp bundle --update-policy`.",
)
LEFT_OUT = Rule(
    "bundle-left-out",
    "info",
    "A CRD is not in the bundle: the policy gives it to an operator or to something outside Argo CD, or it has just "
    "been excluded. Name it with `--crd` to bundle it.",
)

RULES = (
    CHOICE_NEEDED,
    SOURCE_GONE,
    DRIFT,
    STRAY_FILE,
    CONVERSION_WEBHOOK,
    LOSS,
    MIXED_RELEASES,
    UNPINNED,
    POLICY_PENDING,
    LEFT_OUT,
)
