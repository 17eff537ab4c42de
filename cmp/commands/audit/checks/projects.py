"""Checks that each app's AppProject permits the objects that the plugin adds. One refusal fails the whole sync."""

from collections.abc import Iterator

from cmp.findings import Problem, rule
from cmp.output.wording import listing
from cmp.repository.model import Repository


@rule(
    "project-forbids-object",
    "error",
    "The app's AppProject does not permit an object that the plugin adds, so the sync is refused. "
    "Permit that kind in the project, or switch off the gate or the report.",
)
def project_forbids_object(repository: Repository) -> Iterator[Problem]:
    for app in repository.apps:
        project = repository.projects.get(app.project)
        if project is None:
            continue
        refusals = {key: fix for key in app.contents.added if (fix := project.change_to_permit(key, app.namespace))}
        if refusals:
            message = (
                f"AppProject {project.name} does not permit {listing(map(str, refusals))}, which the plugin adds to "
                f"{app.name}. In the project, {listing(refusals.values(), 10)}; or switch off the gate or the report "
                "for this app."
            )
            yield Problem(app.name, message, [app.name], project.file, project.line)
