"""Renders an Application in both forms, and says how they differ and what the plugin will add."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cmp.argocd.application import Application
from cmp.commands.migrate.obstacles import NO_DISCOVERY
from cmp.commands.migrate.other_plugins import placeholder_in
from cmp.errors import StewardError
from cmp.findings import Finding, Problem, rule
from cmp.kube.paths import changed_paths, path_text
from cmp.kube.resource import Resource
from cmp.output.wording import listing
from cmp.rewrite.result import Rewrite
from cmp.rewrite.run import rewrite_rendered
from cmp.source.application import combine
from cmp.source.native import native_blocks
from cmp.source.rendered import Rendered

AppRenderer = Callable[[Application], list[Rendered]]


def check(
    native: Application,
    migrated: Application,
    before: AppRenderer,
    after: AppRenderer,
    policy: Path | None,
    no_discovery: bool,
) -> list[Finding]:
    """The findings for one app. `before` renders its native form, and `after` its plugin form, as the sidecar would."""
    try:
        old = before(native)
    except StewardError as error:
        raise cannot_compare(error) from error
    for source, part in zip((source for source in native.sources if source.renders), old, strict=True):
        is_open = not (no_discovery or source.uses_steward or native_blocks(source.spec))
        if is_open and (holder := placeholder_in(part.resources)):
            reason = f"{holder.key} holds a placeholder, so another plugin seems to discover this app"
            raise StewardError(f"{reason}, and naming crd-steward ends that. {NO_DISCOVERY}")
    try:
        parts = after(migrated)
        rewrites = [rewrite_rendered(part, policy if part.directory else None) for part in parts]
    except StewardError as error:
        raise StewardError(f"the sidecar would refuse its plugin form: {error}") from error
    if findings := differs(native, before, combine(old).resources, combine(parts).resources):
        return findings
    for rewrite in rewrites:
        findings += [finding for finding in rewrite.findings if finding.severity != "info"] + adds(native, rewrite)
    return findings


def cannot_compare(reason: object) -> StewardError:
    return StewardError(f"the two forms cannot be compared: {reason}. --no-check migrates it all the same")


@rule("migrate-differs", "error", "The plugin form renders other objects than the native one.")
def differs(
    native: Application, render: AppRenderer, old: Sequence[Resource], migrated: Sequence[Resource]
) -> Iterator[Problem]:
    if differences := _differences(old, migrated):
        # What a chart generates, such as a key, differs between any two renders.
        generated = set(_differences(old, combine(render(native)).resources))
        if real := [difference for difference in differences if difference not in generated]:
            yield Problem(
                native.name, f"The plugin form differs in {listing(real)}. Adjust it by hand, or use `cmp proxy`."
            )


@rule("migrate-adds", "info", "The plugin adds objects, which the AppProject must allow.")
def adds(app: Application, rewrite: Rewrite) -> Iterator[Problem]:
    added = [addition.resource for addition in rewrite.additions]
    if kinds := sorted({f"{each.group}/{each.kind}".lstrip("/") for each in added}):
        yield Problem(app.name, f"The plugin adds {', '.join(kinds)}. AppProject {app.project} must allow them.")


def _differences(old: Sequence[Resource], new: Sequence[Resource]) -> list[str]:
    """Where two renders differ. No value is shown, as it may be a Secret's."""
    before, after = ({resource.key: resource for resource in side} for side in (old, new))
    found = [f"{key} (missing)" for key in before if key not in after]
    for key, resource in after.items():
        if key not in before:
            found.append(f"{key} (new)")
        elif resource.text != before[key].text:
            found += (f"{key} at {path_text(path)}" for path in changed_paths(before[key].load(), resource.load()))
    return found
