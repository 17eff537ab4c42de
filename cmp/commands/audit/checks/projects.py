"""Whether each app's AppProject lets through the objects that the plugin adds. One refusal fails the whole sync."""

from collections.abc import Iterator

from cmp.commands.audit import rules
from cmp.findings import Finding
from cmp.kube.fields import string
from cmp.output.wording import listing
from cmp.repository.model import Repository


def forbidden_objects(survey: Repository) -> Iterator[Finding]:
    for app in survey.apps:
        project = survey.projects.get(string(app.manifest, "spec", "project") or "default")
        if project is None:
            continue
        refusals = {key: fix for key in app.contents.added if (fix := project.change_to_permit(key, app.namespace))}
        if refusals:
            message = (
                f"AppProject {project.name} does not permit {listing(map(str, refusals))}, which the plugin adds to "
                f"{app.name}. In the project, {listing(refusals.values(), 10)}; or switch off the gate or the report "
                "for this app."
            )
            yield rules.PROJECT_FORBIDS_OBJECT.finding(app.name, message, [app.name], project.file, project.line)
