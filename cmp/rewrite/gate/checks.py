"""What a gate asks the API server, as the data that its program reads, and the rights that this takes."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from cmp.argocd import sync
from cmp.digest import sha256
from cmp.kube.crd import name_among
from cmp.kube.fields import mappings, string, strings
from cmp.kube.kinds import ADMISSION, builtin_plural
from cmp.kube.resource import Resource
from cmp.kube.secrets import LAST_APPLIED, SECRET, redacted, secret_values
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.gates import CRD_NAME, Gate
from cmp.rewrite.order.webhooks import configurations
from cmp.rewrite.providers import CrdProvider

if TYPE_CHECKING:  # the program's own imports are too slow for a render
    from cmp.rewrite.gate.program import Argument, Awaited, KindCheck

# One argument holds 128 KiB. Client-side apply copies the Job, escaped once more, into 256 KiB of annotations.
MOST_BYTES = 96 * 1024
MOST_KINDS = 100
# A few objects prove that a webhook answers, and each takes two requests.
MOST_OBJECTS = 40
_NOT_CONTENT = ("apiVersion", "kind", "metadata", "status")
# The kubelet expands $(NAME) and $$ in an argument. Go's JSON escapes the others, which has to be counted.
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "$<>&"}


class GateChecks(NamedTuple):
    """The program's argument, the kinds that it names, the objects that it reads, and those that it dry-runs."""

    argument: str
    kinds: list[str]
    reads: list[Resource]
    # Each with its plural.
    dry_runs: dict[Resource, str]


def checks_of(gate: Gate, app: RenderedApp) -> GateChecks:
    """What a gate checks. Where one argument cannot hold it all, each kind's first object goes in before any second."""
    groups = _by_kind(gate, app)[:MOST_KINDS]
    kinds: list[KindCheck] = [
        {
            "apiVersion": group.resources[0].api_version,
            "kind": group.provider.kind,
            "provider": group.provided_by,
            "fields": {},
            "objects": [],
        }
        for group in groups
    ]
    # The gate starts beside these, so it has to wait for them itself.
    readable = {each for each in gate.awaited if each.group_kind == ("apps", "Deployment") or each.group == ADMISSION}
    reads = sorted((each for each in readable if not sync.is_hook(each)), key=lambda each: each.key)
    injectors = {
        each for dependency in gate.dependencies if dependency.purpose == "injection" for each in dependency.first
    }
    argument: Argument = {
        "timeout": app.settings.gate.timeout,
        "namespace": app.index.default_namespace or "default",
        "untilReady": any(each.race for each in gate.dependencies),
        "awaited": [_awaited(each, each in injectors, app) for each in reads],
        "kinds": kinds,
    }

    room = MOST_BYTES - len(argument_text(argument))
    for kind, group in zip(kinds, groups, strict=True):
        # Nobody updates any other CRD during the sync, so a field that it lacks is not worth a wait.
        if group.provider.source in ("operator", "definition") and not group.provider.is_assumed:
            fields = _merged_fields(map(_content, group.resources)) or {}
            if (size := len(argument_text(fields))) <= room:
                kind["fields"], room = fields, room - size

    is_next = set(gate.next_dependents).__contains__
    plurals = [_plural(group.provider, app) for group in groups]
    candidates = [
        (turn, number, resource)
        for number, group in enumerate(groups)
        if plurals[number]
        for turn, resource in enumerate(it for it in group.resources if is_next(it) and string(it.metadata, "name"))
    ]
    secrets = secret_values(app.index.of_kind(*SECRET) if candidates else ())
    dry_runs = {}
    for _, number, resource in sorted(candidates, key=lambda each: each[:2])[:MOST_OBJECTS]:
        item = dry_run_object(resource, secrets)
        if (size := len(argument_text(item)) + 1) <= room:
            kinds[number]["objects"].append(item)
            dry_runs[resource], room = plurals[number], room - size
    return GateChecks(argument_text(argument), sorted({group.provider.label for group in groups}), reads, dry_runs)


class _KindGroup(NamedTuple):
    provider: CrdProvider
    provided_by: str
    resources: list[Resource]


def _by_kind(gate: Gate, app: RenderedApp) -> list[_KindGroup]:
    """The resources that wait, by kind and version. They are sorted, so that moving a file renames no Job."""
    first: dict[Resource, Resource] = {}
    following = set(gate.next_dependents)
    for dependency in gate.dependencies:
        for each in dependency.dependents:
            if each.group_kind in app.providers and (dependency.provider or each in following):
                first.setdefault(each, dependency.first[0])
    groups: dict[tuple[str, str], _KindGroup] = {}
    for each in sorted(first, key=lambda each: (each.api_version, each.key)):
        provider = app.providers[each.group_kind]
        provided_by = provider.rule.label if provider.rule and provider.source == "owner" else first[each].subject
        groups.setdefault((each.api_version, each.kind), _KindGroup(provider, provided_by, [])).resources.append(each)
    return list(groups.values())


def argument_text(value: object) -> str:
    """Plain data as JSON that reaches the program unchanged."""
    return json.dumps(value, separators=(",", ":"), sort_keys=True).translate(_ESCAPES)


def _awaited(resource: Resource, injects: bool, app: RenderedApp) -> "Awaited":
    workload = app.index.workloads.get(resource)
    namespace = (workload.namespace or "default") if workload else None
    path = api_path(resource.api_version, namespace, builtin_plural(resource.kind), resource.name)
    revision = digest(resource.get("spec", "template")) if workload else ""
    return {"name": resource.subject, "path": path, "revision": revision, "needsCa": injects and not workload}


def api_path(api_version: str, namespace: str | None, plural: str, name: str) -> str:
    scope = ["namespaces", namespace] if namespace else []
    parts = ["apis" if "/" in api_version else "api", *api_version.split("/"), *scope, plural, name]
    return "/" + "/".join(quote(part, safe="", errors="replace") for part in parts)


def digest(value: object) -> str:
    """A short hash of plain data."""
    return sha256(argument_text(value).encode())[:10]


def _plural(provider: CrdProvider, app: RenderedApp) -> str:
    """The kind's resource name, where the render or the policy spells it out.

    An aggregated API gets none, and so no dry run: its server may ignore `dryRun`, and really write.
    """
    if provider.source == "aggregated" or not provider.is_surely_crd:
        return ""
    name = provider.name or name_among(_named_resources(provider.group, app), provider.group, provider.kind)
    return name.partition(".")[0] if CRD_NAME.fullmatch(name) else ""


def _named_resources(group: str, app: RenderedApp) -> Iterator[str]:
    """Yields `resource.group` for each resource that a role or a webhook's rule names."""
    for workload in app.index.rbac.who_names(group):
        yield from (f"{name}.{group}" for grant in app.index.rbac.naming(workload, group) for name in grant.resources)
    for configuration in configurations(app.index):
        for webhook in mappings(configuration.data, "webhooks"):
            rules = (rule for rule in mappings(webhook, "rules") if group in strings(rule, "apiGroups"))
            yield from (f"{name}.{group}" for rule in rules for name in strings(rule, "resources"))


def _content(resource: Resource) -> dict[str, Any]:
    return {key: value for key, value in resource.load().items() if key not in _NOT_CONTENT}


def _merged_fields(values: Iterable[Any]) -> Any:
    """Merges values into one that has all their fields, and none of their scalars.

    >>> _merged_fields([{"a": [{"b": 1}, {"c": 2}]}, {"d": "text", "e": None}])
    {'a': [{'b': 0, 'c': 0}], 'd': 0}
    """
    fields: dict[str, list[Any]] = {}
    items = []
    for value in values:
        if isinstance(value, list):
            items += value
        for name, field in value.items() if isinstance(value, dict) else ():
            if field is not None:
                fields.setdefault(name, []).append(field)
    if fields:
        return {name: _merged_fields(each) for name, each in fields.items()}
    return [_merged_fields(items)] if items else 0


def dry_run_object(resource: Resource, secrets: Collection[str]) -> dict[str, Any]:
    """The object as the gate sends it. Argo CD's annotations are left out, so that a new wave renames no Job."""
    annotations = {
        name: value
        for name, value in resource.annotations.items()
        if not name.startswith(("argocd.argoproj.io/", LAST_APPLIED))
    }
    marks = {"labels": resource.labels or None, "annotations": annotations or None}
    item: dict[str, Any] = redacted(_without_nulls({**_content(resource), "metadata": marks}), secrets)
    item["metadata"] |= {"name": resource.name, **({"namespace": resource.namespace} if resource.namespace else {})}
    return {"apiVersion": resource.api_version, "kind": resource.kind, **item}


def _without_nulls(value: Any) -> Any:
    """Client-side apply reads a null as absent, and the server-side dry run must agree."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
