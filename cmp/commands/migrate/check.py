"""Renders an Application in both forms, and says how they differ and what the plugin will add."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cmp.argocd.application import Application
from cmp.commands.migrate import rules
from cmp.findings import Finding
from cmp.kube.fields import dig
from cmp.kube.paths import changed_paths, path_text
from cmp.kube.resource import Resource
from cmp.output.wording import listing
from cmp.rewrite.result import Rewrite
from cmp.rewrite.run import rewrite_rendered
from cmp.source.application import combine
from cmp.source.rendered import Rendered

Render = Callable[[Application], list[Rendered]]


def check(
    native: Application, migrated: Application, before: Render, after: Render, policy: Path | None
) -> Iterator[Finding]:
    parts = after(migrated)
    old, new = combine(before(native)).resources, combine(parts).resources
    differences = _differences(old, new)
    if differences:
        # What a chart generates, such as a key, differs between any two renders.
        generated = set(_differences(old, combine(before(native)).resources))
        differences = [difference for difference in differences if difference not in generated]
    if differences:
        message = f"The plugin form differs in {listing(differences)}. Adjust its parameters by hand."
        yield rules.DIFFERS.finding(native.name, message)
        return
    for part in parts:
        rewrite = rewrite_rendered(part, policy if part.directory else None)
        yield from (finding for finding in rewrite.findings if finding.severity != "info")
        yield from _additions(native, rewrite)


def _differences(old: Sequence[Resource], new: Sequence[Resource]) -> list[str]:
    """They name places and never values, which may be a Secret's."""
    before, after = ({resource.key: resource for resource in side} for side in (old, new))
    found = [f"{key} (missing)" for key in before if key not in after]
    for key, resource in after.items():
        if key not in before:
            found.append(f"{key} (new)")
        elif resource.text != before[key].text:
            found += (f"{key} at {path_text(path)}" for path in changed_paths(before[key].load(), resource.load()))
    return found


def _additions(app: Application, rewrite: Rewrite) -> Iterator[Finding]:
    added = [addition.resource for addition in rewrite.additions]
    if added:
        kinds = sorted({f"{each.group}/{each.kind}".lstrip("/") for each in added})
        yield rules.ADDS.finding(
            app.name, f"The plugin adds {', '.join(kinds)}. AppProject {app.project} must allow them."
        )
    for job in (each for each in added if each.kind == "Job"):
        image = dig(job.data, "spec", "template", "spec", "containers")[0]["image"]
        yield rules.ADDS.finding(
            app.name, f"The gate runs {image}. The cluster must be able to pull it, or set 'gate.pythonImage'."
        )
