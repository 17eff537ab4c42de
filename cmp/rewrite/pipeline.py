"""The rewrite, from documents to documents. It reads no file, clock or cluster, so equal inputs give equal bytes."""

from collections.abc import Iterable, Sequence

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.home import home_namespace
from cmp.documents.inventory import Inventory
from cmp.documents.rbac import Access
from cmp.errors import StewardError
from cmp.findings import Finding, sort_findings
from cmp.order.arrange import arrange
from cmp.order.hazards import pre_delete_hooks
from cmp.order.model import Placement
from cmp.order.scene import Scene
from cmp.ownership.model import Action, App, Fate, Supply
from cmp.ownership.owners import decide_owners
from cmp.ownership.size import oversized
from cmp.ownership.supply import dry_run_skips, find_supplies, unknown_kinds
from cmp.ownership.writers import hook_writers
from cmp.policy.model import OwnerRule, Policy
from cmp.policy.settings import ReportSettings
from cmp.rewrite import rules
from cmp.rewrite.draft import Draft
from cmp.rewrite.model import Addition, CrdRecord, Rewrite
from cmp.rewrite.summary import last_wave, summary_object
from cmp.rewrite.user_edits import apply_user_patches, skip_unselected

_ALLOW_EMPTY = "If that is meant, pass --allow-empty or set the plugin parameter allow-empty"


def rewrite(
    documents: Sequence[Document],
    policy: Policy,
    app: App,
    *,
    sourced: Sequence[Document] = (),
    only: Sequence[str] = (),
    allow_empty: bool = False,
) -> Rewrite:
    """`sourced` are the CRDs from the policy's `crdSources`."""
    settings = policy.settings_for(app.identity)
    may_be_empty = allow_empty or settings.allow_empty
    if not may_be_empty and not _theirs(documents):
        raise StewardError(f"the render is empty, and Argo CD would prune the whole app. {_ALLOW_EMPTY}")

    draft = Draft(documents)
    rendered = {document.name for document in documents if document.is_crd}
    for crd in {crd.name: crd for crd in sourced if crd.name not in rendered}.values():
        draft.add(crd, "from a CRD source in the policy")
    findings = list(apply_user_patches(draft, settings.patches, app.namespace))
    draft.apply(skip_unselected(draft.documents, only, app.namespace))

    ownership = decide_owners(draft.documents, policy, app)
    draft.apply(ownership.changes)
    if not may_be_empty and not _theirs(draft.documents):
        raise StewardError(f"nothing is left of the render once its CRDs are stripped. {_ALLOW_EMPTY}")
    fates = [fate._replace(crd=draft.latest(fate.crd)) for fate in ownership.fates]

    inventory = Inventory(draft.documents, app.namespace)
    access = Access(inventory)
    supplies = find_supplies(inventory, access, fates, policy, app)
    order = arrange(Scene(inventory, access, supplies, fates), settings, app)
    draft.apply([*dry_run_skips(inventory, supplies.values()), *oversized(inventory.documents), *order.changes])
    present = set(inventory.documents)
    for placement in order.placements:
        if placement.document not in present:
            draft.add(placement.document, f"the gate {placement.reason}")

    findings += [*ownership.findings, *unknown_kinds(supplies.values()), *hook_writers(inventory, access)]
    findings += [*order.findings, *pre_delete_hooks(draft.documents), *_all_skipped(draft.documents, app)]
    apps = (app.name,) if app.name else ()
    result = Rewrite(
        app,
        policy,
        draft.documents,
        draft.edits,
        draft.additions,
        _records(fates, supplies.values()),
        list(supplies.values()),
        [placement._replace(document=draft.latest(placement.document)) for placement in order.placements],
        sort_findings(policy.review(finding._replace(apps=apps) for finding in findings)),
    )
    return _with_summary(result, settings.report, inventory)


def _theirs(documents: Iterable[Document]) -> list[Document]:
    return [document for document in documents if not argo.is_ours(document)]


def _all_skipped(documents: Sequence[Document], app: App) -> list[Finding]:
    theirs = _theirs(documents)
    if not theirs or not all(map(argo.is_skipped, theirs)):
        return []
    message = "Every object is a Skip object, so the app applies nothing. Once `cmp handover` is done, delete the app."
    return [rules.ALL_SKIPPED.finding(app.name or "the render", message)]


def _records(fates: Iterable[Fate], supplies: Iterable[Supply]) -> list[CrdRecord]:
    records: dict[str, tuple[OwnerRule | None, Action]]
    records = {each.label: (each.rule, "required") for each in supplies if each.route != "aggregated"}
    records |= {fate.crd.name: (fate.rule, fate.action) for fate in fates}
    return [CrdRecord(name, rule.label if rule else "", action) for name, (rule, action) in sorted(records.items())]


def _with_summary(result: Rewrite, settings: ReportSettings, inventory: Inventory) -> Rewrite:
    has_news = result.edits or result.crds or any(finding.severity != "info" for finding in result.findings)
    if not has_news or not settings.enabled or any(map(argo.is_ours, inventory.of_kind("", "ConfigMap"))):
        return result
    namespace = settings.namespace or home_namespace(inventory)
    if namespace is None:
        return result
    summary = summary_object(result, settings, namespace)
    return result._replace(
        documents=[*result.documents, summary],
        additions=[*result.additions, Addition(summary, "the summary of this report")],
        placements=[*result.placements, Placement(summary, "main", last_wave(result))],
    )
