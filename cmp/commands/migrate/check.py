"""Renders an Application in both forms, and says how they differ and what the plugin will add."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cmp.argocd.application import Application
from cmp.findings import Finding, Problem, rule
from cmp.kube.paths import changed_paths, path_text
from cmp.kube.resource import Resource
from cmp.output.wording import listing
from cmp.rewrite.result import Rewrite
from cmp.rewrite.run import rewrite_rendered
from cmp.source.application import combine
from cmp.source.rendered import Rendered

AppRenderer = Callable[[Application], list[Rendered]]


def check(
    native: Application, migrated: Application, before: AppRenderer, after: AppRenderer, policy: Path | None
) -> list[Finding]:
    """The findings for one app. `before` renders its native form, and `after` its plugin form."""
    parts = after(migrated)
    if findings := differs(native, before, combine(parts).resources):
        return findings
    for part in parts:
        rewrite = rewrite_rendered(part, policy if part.directory else None)
        findings += [finding for finding in rewrite.findings if finding.severity != "info"] + adds(native, rewrite)
    return findings


@rule("migrate-differs", "error", "The plugin form renders other objects than the native one.")
def differs(native: Application, render: AppRenderer, migrated: Sequence[Resource]) -> Iterator[Problem]:
    old = combine(render(native)).resources
    if differences := _differences(old, migrated):
        # What a chart generates, such as a key, differs between any two renders.
        generated = set(_differences(old, combine(render(native)).resources))
        if real := [difference for difference in differences if difference not in generated]:
            yield Problem(native.name, f"The plugin form differs in {listing(real)}. Adjust its parameters by hand.")


@rule("migrate-adds", "info", "The plugin adds objects, which the AppProject must allow, or a gate's image.")
def adds(app: Application, rewrite: Rewrite) -> Iterator[Problem]:
    added = [addition.resource for addition in rewrite.additions]
    if kinds := sorted({f"{each.group}/{each.kind}".lstrip("/") for each in added}):
        yield Problem(app.name, f"The plugin adds {', '.join(kinds)}. AppProject {app.project} must allow them.")
    for job in (each for each in added if each.kind == "Job"):
        image = job.get("spec", "template", "spec", "containers")[0]["image"]
        key = "gate.image" if rewrite.policy.settings_for(rewrite.app).gate.image else "gate.pythonImage"
        yield Problem(app.name, f"The gate runs {image}. The cluster must be able to pull it, or set '{key}'.")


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
