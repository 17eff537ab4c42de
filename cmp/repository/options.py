"""Fills in, from the policy's `audit`, what the command line leaves open."""

from pathlib import Path

from cmp.errors import StewardError
from cmp.policy.layers import load_policy
from cmp.repository.model import RepositoryOptions


def with_audit_settings(options: RepositoryOptions, folder: Path, root: Path) -> RepositoryOptions:
    """A flag wins over its setting. Maps and accepted gaps are joined."""
    policy = load_policy(folder, root, explicit=options.policy_file)
    settings, base = policy.audit, Path(policy.audit.base)

    def existing(key: str, name: str) -> Path:
        if not (path := base / name).exists():
            raise StewardError(
                f"{settings.place}: audit.{key} names {name}, which does not exist; correct or remove it"
            )
        return path

    roots = options.roots or tuple(existing("roots", name) for name in settings.roots)
    mapped = {url: existing("repoMap", name) for url, name in settings.repo_map if url not in options.repo_map}
    return options._replace(
        roots=roots or (() if folder == root else (folder,)),
        is_partial=bool(options.roots) or folder != root,
        excluded=tuple(base / name for name in settings.exclude),
        clusters_file=options.clusters_file or (existing("clusters", settings.clusters) if settings.clusters else None),
        repo_map={**mapped, **options.repo_map},
        allow_incomplete=(*options.allow_incomplete, *settings.allow_incomplete),
        kube_version=options.kube_version or settings.kube_version,
        api_versions=options.api_versions or settings.api_versions,
        renderers=settings.renderers,
        proxy=policy.proxied_apps,
        report_dir=base / settings.report_dir if settings.report_dir else None,
    )
