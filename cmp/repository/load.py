"""From a repository to a Repository: search it, render what is found, and sort the apps by cluster."""

import atexit
import functools
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from cmp.argocd.application import Application
from cmp.argocd.clusters import ArgoCluster
from cmp.clients.cache import Cache
from cmp.clients.files import read_bytes, scratch_directory
from cmp.clients.git import remotes
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.policy.layers import ADMINISTRATOR_VARIABLE, load_policy
from cmp.policy.model import Policy
from cmp.repository.discover.graph import Outcome
from cmp.repository.discover.listing import links, list_files
from cmp.repository.discover.placement import Placed
from cmp.repository.discover.search import Result, Search
from cmp.repository.model import App, ArgoSettings, ClusterApps, Mode, RenderFailure, Repository
from cmp.repository.options import RepositoryOptions
from cmp.repository.render.comparison import compare, load_document
from cmp.repository.render.context import RenderContext, RenderTask
from cmp.repository.render.fingerprint import Inputs, toolchain
from cmp.repository.render.opener import open_task, recall
from cmp.repository.render.pool import Pool
from cmp.repository.render.store import Store, digest_of, unpickle
from cmp.source.repositories import Repositories

# How many definitions are open so far, and how many are known.
Progress = Callable[[int, int], None]

DEFAULTS = RepositoryOptions()

_KILLED = Outcome(failures=("a worker process was killed, perhaps for lack of memory; lower --jobs",))


def load_repository(root: Path, options: RepositoryOptions = DEFAULTS, progress: Progress | None = None) -> Repository:
    root = Path(os.path.realpath(root))
    if not root.is_dir():
        raise StewardError(f"{root} is not a directory; give the checkout of a GitOps repository")
    policy = load_policy(root, root, explicit=options.policy_file)
    files = list_files(root)
    site = _worksite(root, files, options)
    with Pool(site, options.jobs) as pool:
        result = Search(root, options, _Renderer(site, pool, progress)).run(files, policy)
    site.store.trim(Cache.default().size)
    return _assemble(site, result, policy)


class _Renderer:
    def __init__(self, site: RenderContext, pool: Pool[RenderContext], progress: Progress | None) -> None:
        self._site, self._pool, self._progress = site, pool, progress
        self._done = self._known = 0

    def __call__(self, tasks: Sequence[RenderTask]) -> list[Outcome]:
        outcomes = [recall(self._site, task) for task in tasks]
        missing = [index for index, outcome in enumerate(outcomes) if outcome is None]
        self._known += len(tasks)
        self._advance(len(tasks) - len(missing))
        for position, outcome in self._pool.each(open_task, [tasks[index] for index in missing]):
            outcomes[missing[position]] = outcome
            self._advance(1)
        return [outcome or _KILLED for outcome in outcomes]

    def _advance(self, number: int) -> None:
        self._done += number
        if self._progress:
            self._progress(self._done, self._known)


def _worksite(root: Path, files: list[str], options: RepositoryOptions) -> RenderContext:
    def portable(path: Path) -> str:
        return "." if Path(os.path.realpath(path)) == root else os.path.realpath(path)

    policies = [options.policy_file, os.environ.get(ADMINISTRATOR_VARIABLE)]
    others = sorted({portable(path) for path in options.repo_map.values()} - {"."})
    circumstances = [
        options.kube_version,
        options.api_versions,
        [path and (os.path.realpath(path), read_bytes(Path(path))) for path in policies],
        # Which repositories are local, and so are read as they are on disk.
        sorted({**dict.fromkeys(remotes(root), "."), **{u: portable(p) for u, p in options.repo_map.items()}}.items()),
        # A render reports its inputs with links resolved, so it would not notice a link that points elsewhere now.
        [links(root, files), *(links(Path(path), list_files(Path(path))) for path in others)],
    ]
    repositories = Repositories(root, options.repo_map, options.offline)
    digest = digest_of(ascii(circumstances).encode())
    return RenderContext(root, repositories, options, _store(options.use_cache), Inputs(root), toolchain(), digest)


def _store(use_cache: bool) -> Store:
    cache = Cache.default()
    directory = cache.directory / "audit"
    with suppress(OSError):
        if use_cache and cache.size:
            cache.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            directory.mkdir(mode=0o700, exist_ok=True)
            if directory.stat().st_uid == os.getuid() and os.access(directory, os.W_OK):
                return Store(directory)
    return Store(_scratch())


@functools.cache
def _scratch() -> Path:
    """Lasts as long as the process, since a Repository reads from it whenever it is asked for a document."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_directory())


def _assemble(site: RenderContext, result: Result, policy: Policy) -> Repository:
    policies = functools.cache(unpickle)
    by_cluster: dict[str, list[Placed]] = {}
    for placed in result.layout.apps:
        by_cluster.setdefault(placed.cluster.name, []).append(placed)
    gaps = tuple(sorted(set(result.layout.gaps)))
    settings = result.found.settings
    return Repository(
        root=site.root,
        policy=policy,
        clusters=tuple(
            _cluster(apps[0].cluster, apps, policies, policy, gaps) for _, apps in sorted(by_cluster.items())
        ),
        failures=gaps,
        findings=tuple(result.layout.findings),
        projects={project.name: project for project in reversed(result.found.projects)},
        # A base and the overlay that patches it may both be seen, and the overlay is the one that adds.
        argo=max(settings, key=lambda found: found.has_application_health, default=ArgoSettings()),
        resource=lambda shipped: load_document(site.store, shipped.digest, shipped.name),
        compare=functools.partial(compare, site),
    )


def _cluster(
    cluster: ArgoCluster,
    placed: list[Placed],
    policies: Callable[[bytes], Policy],
    policy: Policy,
    gaps: Sequence[RenderFailure],
) -> ClusterApps:
    distinct = list({item.definition.key: item for item in reversed(placed)}.values())[::-1]
    repeats = Counter(item.definition.name for item in distinct)
    apps: dict[str, App] = {}
    for definition, outcome, _, lineage in distinct:
        instance = Application.from_object(definition.manifest).ref.instance
        name = definition.name if repeats[definition.name] == 1 else instance
        if name in apps:
            name = f"{name} ({definition.file}:{definition.line})"
        is_application = definition.kind == "Application"
        mode: Mode = "plugin" if any(origin.is_plugin for origin in outcome.origins) else "native"
        apps[name] = App(
            name=name,
            instance=instance,
            mode=mode if is_application else "release" if definition.kind == "Release" else "rendered",
            cluster=cluster.name,
            namespace=string(definition.manifest, "spec", "destination", "namespace"),
            file=definition.file,
            line=definition.line,
            manifest=definition.manifest if is_application else {},
            lineage=lineage,
            origins=outcome.origins,
            policy=policies(outcome.policy),
            contents=outcome.contents,
        )
    is_complete = all(gap.cluster not in ("", cluster.name) for gap in gaps)
    return ClusterApps(cluster.name, cluster.server, tuple(apps[name] for name in sorted(apps)), policy, is_complete)
