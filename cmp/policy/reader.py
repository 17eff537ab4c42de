"""One policy file to a Policy. Unlike a render, a policy is read strictly: a typo here would hand over a CRD."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cmp.errors import StewardError
from cmp.kube.paths import path_text
from cmp.limits import MAX_POLICY_BYTES, MIB
from cmp.policy import patterns
from cmp.policy.migration import migration
from cmp.policy.model import AuditSettings, OwnerKind, OwnerRule, Policy, ProxySettings, Release, Waiver, tie
from cmp.policy.schema import Place, Violation, problems
from cmp.policy.settings import AppEntry, CrdSource, UserPatch
from cmp.policy.waits import Wait
from cmp.yamltext import loader, spans, stream
from cmp.yamltext.encoding import check_characters, to_utf8
from cmp.yamltext.patches import patched

_OWNER_KINDS: tuple[OwnerKind, ...] = ("app", "operator", "external")
_OPERAND = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from"}
_MOST_PROBLEMS = 10


class _File:
    """A policy's text, for turning a place in its data into a line."""

    def __init__(self, origin: str, piece: stream.Piece) -> None:
        self.origin = origin
        self._first_line = piece.line
        self.root = spans.locate(piece.text.decode())

    def line(self, *place: str | int) -> int:
        span = marker = self.root
        for step in place:
            if (position := span.position(str(step))) is None:
                break
            key, span = span.children[position]
            marker = key or span
        return self._first_line + marker.line

    def at(self, *place: str | int) -> str:
        return f"{self.origin}:{self.line(*place)}"


def read_policy(data: bytes, origin: str, base: Path | None = None, root: Path | None = None) -> Policy:
    """Paths in the policy start at `base`, by default beside it, and may not leave `root`."""
    piece = _only_document(data, origin)
    if piece is None:
        return Policy(files=(origin,))
    values = loader.parse(piece.text, origin, piece.line)[0]
    values = functools.reduce(patched, migration(values), values)
    file = _File(origin, piece)
    found = [*problems(values), *_repeated_keys(file.root, ())] or list(_incomplete_operations(values))
    if found:
        raise StewardError("\n".join(_describe(file, problem) for problem in found[:_MOST_PROBLEMS]))
    owners = tuple(_owner(item, file, index) for index, item in enumerate(values.get("owners") or ()))
    _refuse_repeated_patterns(owners)
    apps = sorted((values.get("apps") or {}).items(), key=lambda item: patterns.specificity(item[0]))
    return Policy(
        files=(origin,),
        owners=owners,
        apps=tuple(_app(name, entry or {}, file, base or Path(origin).parent, root) for name, entry in apps),
        proxy=_proxy(values.get("proxy", {})),
        audit=_audit(values["audit"], file, base or Path(origin).parent) if "audit" in values else AuditSettings(),
        waits=tuple(map(Wait.from_entry, values["waits"] or ())) if "waits" in values else None,
        kinds=tuple(values.get("kinds") or ()),
        # YAML reads a bare `off` as false.
        severities=tuple(
            (rule, None if to in ("off", False) else to) for rule, to in (values.get("rules") or {}).items()
        ),
        waivers=tuple(Waiver(**item) for item in values.get("waivers") or ()),
        releases=tuple(
            Release(item, origin, file.line("releases", index))
            for index, item in enumerate(values.get("releases") or ())
        ),
        licence_header=values.get("lint", {}).get("licenceHeader", ""),
        given=frozenset(values),
        **{key: values[key] for key in ("unowned", "strip", "tracking") if key in values},
    )


def _only_document(data: bytes, origin: str) -> stream.Piece | None:
    if len(data) > MAX_POLICY_BYTES:
        raise StewardError(f"{origin} is larger than the limit of {MAX_POLICY_BYTES // MIB} MiB; use globs")
    text = to_utf8(data, origin)
    check_characters(text, origin)
    pieces = [piece for piece in stream.split(text, origin) if piece.text]
    if len(pieces) > 1:
        raise StewardError(f"{origin}:{pieces[1].line}: a policy is one YAML document; join this one with the first")
    return pieces[0] if pieces else None


def _describe(file: _File, problem: Violation) -> str:
    return f"{file.at(*problem.place)}: {path_text(problem.place) or 'the policy'}: {problem.text}"


def _repeated_keys(span: spans.Span, place: Place) -> Iterator[Violation]:
    seen = set()
    for index, (key, value) in enumerate(span.children):
        step = key.name if key else index
        if step in seen:
            yield Violation((*place, step), "is given twice, and the first would be lost; join the two")
        seen.add(step)
        yield from _repeated_keys(value, (*place, step))


def _incomplete_operations(values: dict[str, Any]) -> Iterator[Violation]:
    for app, entry in (values.get("apps") or {}).items():
        for index, item in enumerate((entry or {}).get("patches", ())):
            for number, operation in enumerate(item["patch"]):
                if (operand := _OPERAND.get(operation["op"], "path")) not in operation:
                    yield Violation(("apps", app, "patches", index, "patch", number), f"needs '{operand}'; add it")


def _owner(item: dict[str, Any], file: _File, index: int) -> OwnerRule:
    kind = next(kind for kind in _OWNER_KINDS if kind in item)
    names = (item[kind],) if isinstance(item[kind], str) else tuple(item[kind])
    crds, namespaces = tuple(item.get("crds", ())), tuple(item.get("namespaces", ()))
    return OwnerRule(kind, names, crds, namespaces, file.origin, file.line("owners", index))


def _proxy(item: dict[str, Any]) -> ProxySettings:
    return ProxySettings(tuple(item.get("apps", ())), tuple(item.get("except", ())), item.get("mode", "rewrite"))


def _audit(item: dict[str, Any], file: _File, base: Path) -> AuditSettings:
    return AuditSettings(
        str(base),
        file.at("audit"),
        roots=tuple(item.get("roots", ())),
        exclude=tuple(item.get("exclude", ())),
        clusters=item.get("clusters", ""),
        repo_map=tuple(item.get("repoMap", {}).items()),
        renderers=tuple(item.get("renderers", {}).items()),
        allow_incomplete=tuple(item.get("allowIncomplete", ())),
        proxy=_proxy(item.get("proxy", {})),
        kube_version=item.get("kubeVersion", ""),
        api_versions=tuple(item.get("apiVersions", ())),
        report_dir=item.get("reportDir", ""),
    )


def _refuse_repeated_patterns(owners: tuple[OwnerRule, ...]) -> None:
    """Refuse one pattern with two owners now, without waiting for a render that ships such a CRD."""
    seen: dict[tuple[str, str], OwnerRule] = {}
    for rule in owners:
        for field in ("crds", "namespaces"):
            for pattern in getattr(rule, field):
                first = seen.setdefault((field, pattern), rule)
                if not first.has_same_owner(rule):
                    raise tie(pattern, first, rule)


def _app(name: str, entry: dict[str, Any], file: _File, base: Path, root: Path | None) -> AppEntry:
    sources = tuple(
        CrdSource(file.at("apps", name, "crdSources", index), base, root, **item)
        for index, item in enumerate(entry.get("crdSources", ()))
    )
    patches = tuple(
        UserPatch(file.at("apps", name, "patches", index), **item)
        for index, item in enumerate(entry.get("patches", ()))
    )
    return AppEntry(name, entry, sources, patches)
