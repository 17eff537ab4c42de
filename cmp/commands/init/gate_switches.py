"""Which of the gate's optional kinds a repository's AppProjects permit."""

from cmp.kube.rbac import RBAC
from cmp.kube.resource import ResourceKey
from cmp.repository.model import Repository

# Each key under `gate`, with the kinds that it lets the gate add.
_KINDS = {"roles": [(RBAC, "Role"), (RBAC, "RoleBinding")], "networkPolicy": [("networking.k8s.io", "NetworkPolicy")]}


def permitted_switches(repository: Repository) -> tuple[str, ...]:
    """The switches that suit every app. A project that the repository lacks may forbid anything, but for `default`."""
    names = {app.project for app in repository.apps}
    if not names <= {*repository.projects, "default"}:
        return ()
    projects = [repository.projects[name] for name in names & repository.projects.keys()]
    return tuple(
        switch
        for switch, kinds in _KINDS.items()
        if not any(each.change_to_permit(ResourceKey(*kind, "", ""), "") for each in projects for kind in kinds)
    )
