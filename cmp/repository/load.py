"""Loads a repository: finds its apps, renders them, and sorts them by cluster."""

import functools
import os
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from cmp.argocd.application import Application
from cmp.argocd.clusters import ArgoCluster
from cmp.clients.cache import Cache
from cmp.clients.files import scratch_directory
from cmp.clients.git import GitError, export, remotes, run_git
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.output.progress import Progress, no_progress
from cmp.policy.layers import load_policy
from cmp.policy.model import Policy
from cmp.repository.discover.placement import PlacedApp
from cmp.repository.discover.search import AppSearch, Discovery
from cmp.repository.files import list_files
from cmp.repository.model import App, AppMode, ArgoSettings, ClusterApps, RenderFailure, Repository, RepositoryOptions
from cmp.repository.render.comparison import compare_copies, load_resource
from cmp.repository.render.context import RenderContext
from cmp.repository.render.pool import Pool
from cmp.repository.render.run import TaskRunner

_DEFAULTS = RepositoryOptions()


def load_repository(
    root: Path, options: RepositoryOptions = _DEFAULTS, progress: Progress = no_progress, title: str = "Rendering apps"
) -> Repository:
    """Render every app of the checkout at `root`. One that cannot be rendered is listed in `failures`."""
    root = Path(os.path.realpath(root))
    if not root.is_dir():
        raise StewardError(f"{root} is not a directory; give the checkout of a GitOps repository")
    policy = load_policy(root, root, explicit=options.policy_file)
    files = list_files(root)
    context = RenderContext.create(root, files, options)
    with Pool(context, options.jobs) as pool:
        discovery = AppSearch(root, options, TaskRunner(context, pool, progress, title)).run(files, policy)
    context.store.trim(Cache.default().size)
    return _assemble(context, discovery, policy)


def resolve_base(root: Path, ref: str) -> str:
    """The commit at which the current branch left `ref`. Later commits to `ref` are no part of this change."""
    try:
        commit = run_git(["rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"], root).strip()
    except GitError:
        raise StewardError(
            f"--base {ref} is no commit of {root}. Check the name; in CI, fetch it first (`fetch-depth: 0`)"
        ) from None
    try:
        return run_git(["merge-base", commit, "HEAD"], root).strip()
    except GitError:
        return commit  # a shallow clone has no common history to find


def load_base(root: Path, commit: str, options: RepositoryOptions, progress: Progress = no_progress) -> Repository:
    """Load the repository as it was at `commit`, from a copy, so that the user's checkout is not touched."""
    with scratch_directory() as scratch:
        old = scratch / "base"
        export(root, commit, old)

        def moved(path: Path) -> Path:
            real = Path(os.path.realpath(path))
            return old / real.relative_to(root) if real.is_relative_to(root) else real

        def moved_if_committed(path: Path | None) -> Path | None:
            return moved(path) if path and moved(path).exists() else path

        then = options._replace(
            roots=tuple(path for path in map(moved, options.roots) if options.is_partial or path.exists()),
            excluded=tuple(map(moved, options.excluded)),
            policy_file=moved_if_committed(options.policy_file),
            clusters_file=moved_if_committed(options.clusters_file),
            # Manifests rendered from today's commit say nothing of the base.
            rendered=path if (path := moved_if_committed(options.rendered)) != options.rendered else None,
            repo_map={**dict.fromkeys(remotes(root), old), **{u: moved(p) for u, p in options.repo_map.items()}},
        )
        try:
            then = then._replace(proxy=load_policy(old, old, explicit=then.policy_file).proxied_apps)
            return load_repository(old, then, progress, "Rendering the base")
        except StewardError as error:
            raise StewardError(f"at the base revision, {str(error).replace(f'{old}/', '')}") from None


def _assemble(context: RenderContext, discovery: Discovery, policy: Policy) -> Repository:
    by_cluster: dict[str, list[PlacedApp]] = {}
    for placed in discovery.tree.apps:
        by_cluster.setdefault(placed.cluster.name, []).append(placed)
    accepted = context.options.allow_incomplete
    failures = tuple(
        failure._replace(is_accepted=any(fnmatchcase(failure.app, name) for name in accepted))
        for failure in sorted(set(discovery.tree.failures))
    )
    settings = discovery.found.settings
    projects = {project.name: project for project in reversed(discovery.found.projects)}
    global_projects = next((each.global_projects for each in settings if each.global_projects), ())
    return Repository(
        root=context.root,
        policy=policy,
        clusters=tuple(
            _cluster(apps[0].cluster, apps, context, policy, failures) for _, apps in sorted(by_cluster.items())
        ),
        failures=failures,
        findings=tuple(discovery.tree.findings),
        projects={name: project.with_global(global_projects, projects) for name, project in projects.items()},
        # A base and the overlay that patches it may both be seen, and the overlay is the one that adds.
        argo=max(settings, key=lambda found: found.has_application_health, default=ArgoSettings()),
        resource=lambda shipped: load_resource(context.store, shipped.digest, shipped.name),
        compare=functools.partial(compare_copies, context),
        is_partial=context.options.is_partial,
    )


def _cluster(
    cluster: ArgoCluster,
    placed: list[PlacedApp],
    context: RenderContext,
    policy: Policy,
    failures: Sequence[RenderFailure],
) -> ClusterApps:
    distinct = list({item.definition.key: item for item in reversed(placed)}.values())[::-1]
    repeats = Counter(item.definition.name for item in distinct)
    apps: dict[str, App] = {}
    for definition, result, _, lineage in distinct:
        ref = Application.from_object(definition.manifest).ref
        name = definition.name if repeats[definition.name] == 1 else ref.instance
        if name in apps:
            name = f"{name} ({definition.file}:{definition.line})"
        is_application = definition.kind == "Application"
        mode: AppMode = "plugin" if any(origin.is_plugin for origin in result.origins) else "native"
        if any(origin.proxy_mode == "rewrite" for origin in result.origins):
            mode = "proxy"
        apps[name] = App(
            name=name,
            ref=ref,
            mode=mode if is_application else "release" if definition.kind == "Release" else "rendered",
            cluster=cluster.name,
            namespace=string(definition.manifest, "spec", "destination", "namespace"),
            file=definition.file,
            line=definition.line,
            manifest=definition.manifest if is_application else {},
            lineage=lineage,
            origins=result.origins,
            policy=_stored_policy(context, result.policy),
            contents=result.contents,
        )
    is_complete = all(failure.cluster not in ("", cluster.name) for failure in failures)
    return ClusterApps(cluster.name, cluster.server, tuple(apps[name] for name in sorted(apps)), policy, is_complete)


def _stored_policy(context: RenderContext, digest: str) -> Policy:
    if (policy := context.policy(digest)) is None:
        raise StewardError("the stored copy of a policy was damaged or removed during the audit; run it again")
    return policy
