"""Every rule of `cmp diff` and `cmp lint`: its name, its severity, what it means and what to do about it."""

from cmp.findings import Severity
from cmp.rule_tables import Rule

ADVICE: dict[str, str] = {}
"""The sentence that ends a rule's messages. Reports for people print it once instead."""

_defined: list[Rule] = []


def _rule(name: str, severity: Severity, meaning: str, advice: str = "") -> Rule:
    if advice:
        ADVICE[name] = advice
    _defined.append(Rule(name, severity, f"{meaning} {advice}".strip()))
    return _defined[-1]


_DRY_RUN = "Try the objects with `kubectl apply --dry-run=server` on a cluster that has the new CRD."
_FIX_OBJECTS = "Bring objects into line before upgrading, or keep the old validation."

CRD_REMOVED = _rule(
    "crd-removed",
    "error",
    "A CRD is gone, and deleting it from a cluster deletes every object of its kind.",
    "Keep it, or give it a new owner with `cmp handover` first.",
)
SCOPE_CHANGED = _rule(
    "scope-changed",
    "error",
    "Namespaced and Cluster are swapped, which the API server refuses on a live CRD.",
    "Keep the scope, or publish a new kind.",
)
NAMES_CHANGED = _rule(
    "names-changed",
    "error",
    "The kind, plural, singular or list kind changed, or a short name or category is gone.",
    "Keep the old names: manifests, RBAC and scripts use them.",
)
VERSION_REMOVED = _rule(
    "version-removed",
    "error",
    "A served version is removed or no longer served.",
    "Move manifests and clients to a served version before upgrading.",
)
STORED_VERSION_DROPPED = _rule(
    "stored-version-dropped",
    "error",
    "A version in which objects are stored is gone, so the API server refuses the upgrade. "
    "Rewrite the objects in another version and update status.storedVersions first.",
)
STORED_VERSION_UNKNOWN = _rule(
    "stored-version-unknown",
    "warning",
    "A version that was no longer served is removed, and only a cluster knows whether it is still stored.",
    "Run again with `--live` to read the cluster's storedVersions.",
)
SUBRESOURCE_REMOVED = _rule(
    "subresource-removed",
    "error",
    "The status or scale subresource is dropped.",
    "Keep it while controllers or autoscalers write through it.",
)
FIELD_REMOVED = _rule(
    "field-removed",
    "error",
    "A field is gone, and the API server drops its value from every object.",
    "Move the values elsewhere before upgrading, or keep the field.",
)
TYPE_CHANGED = _rule(
    "type-changed",
    "error",
    "A field has another type.",
    "Convert objects and clients before upgrading, or add a new field instead.",
)
REQUIRED_ADDED = _rule(
    "required-added",
    "error",
    "A field of an existing object is now required, and no default fills it.",
    "Set it in every object before upgrading, or give it a default.",
)
ENUM_NARROWED = _rule("enum-narrowed", "error", "An enum is introduced or loses a value.", _FIX_OBJECTS)
BOUND_TIGHTENED = _rule(
    "bound-tightened", "error", "A limit on a number, length or count is introduced or tightened.", _FIX_OBJECTS
)
PATTERN_CHANGED = _rule("pattern-changed", "error", "A pattern is added or changed.", _FIX_OBJECTS)
FORMAT_CHANGED = _rule("format-changed", "error", "A format is added or changed.", _FIX_OBJECTS)
CEL_RULE_CHANGED = _rule(
    "cel-rule-changed",
    "error",
    "A CEL rule is added or changed.",
    _DRY_RUN,
)
NULLABLE_REMOVED = _rule(
    "nullable-removed", "error", "A field may no longer be null, so null is dropped or refused.", _FIX_OBJECTS
)
ALTERNATIVES_NARROWED = _rule(
    "alternatives-narrowed", "error", "An anyOf or oneOf is introduced or loses an alternative.", _FIX_OBJECTS
)
LIST_TYPE_CHANGED = _rule(
    "list-type-changed",
    "error",
    "A list's type or keys changed, and with them which items count as duplicates and how applies merge.",
    "Remove duplicate items, and check lists that several managers write.",
)
MAP_TYPE_CHANGED = _rule(
    "map-type-changed",
    "error",
    "An object is switched between atomic and granular, which changes how applies merge.",
    "Check objects in which several managers write this field.",
)
UNKNOWN_FIELDS_PRUNED = _rule(
    "unknown-fields-pruned",
    "error",
    "Fields that the schema does not name were kept, and are now dropped.",
    "Declare the fields in use, or keep preserving unknown ones.",
)
DEFAULT_CHANGED = _rule(
    "default-changed",
    "warning",
    "A default is added, changed or removed.",
    "Set the field in objects that must keep their behaviour.",
)
SUBRESOURCE_CHANGED = _rule(
    "subresource-changed",
    "warning",
    "The status subresource is added, or the scale subresource reads other fields.",
    "Check the controllers and autoscalers that write these fields.",
)
STORAGE_VERSION_CHANGED = _rule(
    "storage-version-changed",
    "warning",
    "Objects are written in another version, and a CRD without that version can no longer be applied.",
    "Rewrite the stored objects before a later release drops the old version.",
)
CONVERSION_CHANGED = _rule(
    "conversion-changed",
    "warning",
    "The conversion strategy or its webhook changed.",
    "Check that every version can still be read: a webhook must be running before the CRD names it.",
)
DOWNGRADE = _rule(
    "downgrade",
    "warning",
    "The new CRD appears to come from an older release.",
    "Check the pinned version, and the order of OLD and NEW.",
)
VERSIONS_DISAGREE = _rule(
    "versions-disagree",
    "warning",
    "Two served versions have come to differ, and no webhook converts between them.",
    "Give both versions one schema, or add a conversion webhook.",
)
UNKNOWN_FIELD_DECLARED = _rule(
    "unknown-field-declared",
    "warning",
    "A field is declared where any value was kept before.",
    "Check objects that already use this name.",
)
UNEXPLAINED_CHANGE = _rule(
    "unexplained-change", "warning", "The CRDs differ in a way that no other rule explains.", "Review it by hand."
)
OBJECT_REJECTED = _rule(
    "object-rejected",
    "error",
    "A custom resource that the old CRD accepts is refused by the new one.",
    "Change the object before upgrading, or with the upgrade.",
)
OBJECT_PRUNED = _rule(
    "object-pruned",
    "error",
    "A custom resource sets fields that the new CRD drops.",
    "Move these values before upgrading.",
)
OBJECT_DELETED = _rule(
    "object-deleted",
    "error",
    "A custom resource in the cluster goes when its CRD is deleted.",
    "Keep the CRD until its objects are gone.",
)
CEL_NOT_EVALUATED = _rule(
    "cel-not-evaluated",
    "info",
    "The new CRD has CEL rules, which only an API server can run on these objects.",
    _DRY_RUN,
)
OBJECTS_UNCHECKED = _rule(
    "objects-unchecked", "warning", "Custom resources that an upgrade may break could not be read or converted."
)
CRD_ADDED = _rule("crd-added", "info", "A CRD is new.")
VERSION_ADDED = _rule("version-added", "info", "A version is newly served.")
VERSION_DEPRECATED = _rule("version-deprecated", "info", "A version is newly marked as deprecated.")
FIELD_ADDED = _rule("field-added", "info", "An optional field is new.")
ENUM_VALUE_ADDED = _rule("enum-value-added", "info", "An enum has a new value.")
VALIDATION_LOOSENED = _rule("validation-loosened", "info", "The schema accepts more than it did.")

DIFF_RULES = tuple(_defined)
COMPATIBLE = frozenset({CRD_ADDED, VERSION_ADDED, FIELD_ADDED, ENUM_VALUE_ADDED, VALIDATION_LOOSENED})

NON_STRUCTURAL = _rule(
    "non-structural",
    "error",
    "The schema is not structural, so the API server refuses the CRD.",
    "Give every field a type, and keep allOf, anyOf, oneOf and not for validation alone.",
)
STORAGE_VERSION_COUNT = _rule(
    "storage-version-count",
    "error",
    "The API server refuses a CRD without exactly one storage version.",
    "Set `storage: true` on exactly one version.",
)
CRD_NAME = _rule("crd-name", "error", "The API server refuses a CRD whose name is not plural.group. Rename it.")
LICENCE_HEADER = _rule(
    "licence-header",
    "error",
    "A file does not open with the licence header that the policy requires.",
    "Add the header as a comment at the top of the file.",
)
BOOL_TOGGLE = _rule(
    "bool-toggle",
    "warning",
    "A boolean cannot grow a third state.",
    "Use a string with the enum Enabled, Disabled.",
)
CEL_UNBOUNDED = _rule(
    "cel-unbounded",
    "warning",
    "A CEL rule uses a string, list or map of unlimited size, so its cost is estimated for the largest request.",
    "Set the limit, or the rule may exceed the API server's cost budget.",
)
CEL_EMPTY_STRING = _rule(
    "cel-empty-string",
    "warning",
    "A CEL rule compares with '', which gofmt can turn into a curly quote in a marker comment.",
    "Write `size(self.field) == 0` instead.",
)
MISSING_DESCRIPTION = _rule(
    "missing-description", "warning", "A field has no description.", "Describe it: `kubectl explain` shows the text."
)
REQUIRED_WITH_DEFAULT = _rule(
    "required-with-default",
    "warning",
    "A required field has a default, so it can never be missing.",
    "Make it optional, or drop the default.",
)
UNENFORCED_CONSTRAINT = _rule(
    "unenforced-constraint",
    "info",
    "A description states a constraint that the schema does not enforce.",
    "Put it in the schema, so that a bad value is refused at once.",
)
SHARED_TYPE_REDEFINED = _rule(
    "shared-type-redefined",
    "warning",
    "Conditions, a label selector or resource requirements have another shape than Kubernetes' own.",
    "Use Kubernetes' type, which tools already understand.",
)
LIST_TYPE_MISSING = _rule(
    "list-type-missing",
    "warning",
    "A list does not say how server-side apply merges it.",
    "Set x-kubernetes-list-type to atomic, set or map.",
)
STATUS_WITHOUT_SUBRESOURCE = _rule(
    "status-without-subresource",
    "warning",
    "Without the subresource, whoever may write the spec may write the status, and doing so raises the generation.",
    "Add `subresources: {status: {}}` to the version.",
)

LINT_RULES = tuple(_defined[len(DIFF_RULES) :])
