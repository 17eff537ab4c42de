"""What is known of a repository: for each cluster, the apps and what each ships and uses.

A render can be megabytes and a repository has hundreds, so each is reduced to a summary at once. The text of what an
app ships stays on disk until `Repository.resource` asks for it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from shlex import quote
from typing import Any, Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.projects import AppProject
from cmp.argocd.tracking import AppRef, PruneRisk, cascades
from cmp.dependencies.injectors import Metadata, Pod
from cmp.dependencies.installers import AppCrds
from cmp.dependencies.model import Effect, Requirement
from cmp.findings import Finding
from cmp.kube.admission import Webhook
from cmp.kube.fields import dig, mapping, string, strings
from cmp.kube.resource import CRD_KIND, Resource, ResourceKey
from cmp.output.timeline import Section
from cmp.policy.model import OwnerRule, Policy, ProxyMode, ProxySettings
from cmp.policy.patterns import PatternIndex
from cmp.review.copies import Loss
from cmp.rewrite.ownership import Action

AppMode = Literal["native", "plugin", "proxy", "release", "rendered"]

# The sorted digests of the differing copies of one CRD.
ConflictingCopies = tuple[str, ...]
# For the digest of each such copy, what is lost when it replaces the others.
Losses = Mapping[ConflictingCopies, Mapping[str, Loss]]


class AppSource(NamedTuple):
    """One source of an app, as its Application or release spells it."""

    repo_url: str = ""
    path: str = ""
    chart: str = ""
    revision: str = ""
    is_plugin: bool = False
    sees_repository_policy: bool = False  # false for a chart or another repository: no .cmp.yaml of ours reaches it
    is_local: bool = False  # in this repository
    is_pinned: bool = True  # false when it can change with no commit here: a branch, a range of versions
    proxy_mode: ProxyMode = ""
    has_local_ref: bool = False  # a chart beside a `ref` to this repository, where the proxy would find the policy

    @property
    def is_rewritten(self) -> bool:
        return self.is_plugin or self.proxy_mode == "rewrite"


class ShippedResource(NamedTuple):
    """A cluster-scoped object in an app's render, whether or not the plugin lets it through."""

    key: ResourceKey
    action: Action  # only "kept" reaches the cluster
    digest: str  # of the text before the rewrite; only CRDs, their companions and Namespaces have one
    origin: AppSource
    group: str = ""  # for a CRD, the group and kind that it defines
    kind: str = ""
    defines_cluster_scoped: bool = False
    companion_of: tuple[str, ...] = ()  # the CRDs that this object travels with
    is_hook: bool = False
    prune_risk: PruneRisk = PruneRisk()  # what Argo CD, or Helm for a release, would do once it left the render
    survives_app_deletion: bool = False
    converted_by: ResourceKey | None = None  # for a CRD, the Service of its conversion webhook

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def argument(self) -> str:
        """How a shell's command line names it to `cmp handover`."""
        return quote(self.name if self.is_crd else str(self.key))

    @property
    def is_crd(self) -> bool:
        return self.key.kind == CRD_KIND

    @property
    def is_namespace(self) -> bool:
        return self.key.kind == "Namespace" and not self.key.group


class KindUse(NamedTuple):
    """A kind that is not built into Kubernetes, of which an app renders objects."""

    group: str
    kind: str
    version: str = ""


class Waiting(NamedTuple):
    """A gate that waits for something, whether it fails the sync for want of that, and the provider that it names."""

    step: sync.Step
    is_required: bool
    provider: str


class Needed(NamedTuple):
    """Something that an app needs from outside, from a step of its sync on."""

    requirement: Requirement
    effect: Effect
    step: sync.Step
    gate: Waiting | None
    # Whether the sync waits for the health of what needs it.
    is_awaited: bool = False
    fails_the_dry_run: bool = False
    # The step from which the app cannot be Healthy without it, if there is one.
    unhealthy_from: sync.Step | None = None


class Fault(NamedTuple):
    """Something in an app itself that fails a step of its first sync, or with None the dry run."""

    step: sync.Step | None
    why: str
    # Whether no retry gets past it.
    is_final: bool


class ServedWebhook(NamedTuple):
    """A webhook that an app's own workload answers. `spec` holds only what selects its requests."""

    address: str
    spec: Webhook
    is_mutating: bool = False


class SyncSummary(NamedTuple):
    """What an app's sync needs from other apps and offers to them, step by step, once it is rewritten."""

    steps: tuple[sync.Step, ...] = ()
    applying: tuple[sync.Step, ...] = ()  # those that apply more than hooks
    needs: tuple[Needed, ...] = ()
    gates: Mapping[Requirement, Waiting] = {}  # by the `essence` of each line
    faults: tuple[Fault, ...] = ()
    applied: Mapping[ResourceKey, sync.Step] = {}  # the objects that another app could need
    requests: Mapping[tuple[str, str, str], sync.Step] = {}  # each group and kind, with each namespace that it names
    pods: tuple[tuple[Pod, sync.Step], ...] = ()
    webhooks: tuple[ServedWebhook, ...] = ()
    namespaces: Mapping[str, Metadata] = {}  # those that it applies
    own_namespace: str | None = None  # where its gates go unless the policy says otherwise
    network: sync.Step | None = None  # when it has applied what other apps' pods need in order to run
    # The steps that wait with no end for pods on the pod network, and for child Applications.
    awaits_pods: frozenset[sync.Step] = frozenset()
    awaits_children: frozenset[sync.Step] = frozenset()


class AppliedObject(NamedTuple):
    """What a comparison of two revisions, or of two apps, needs to know of an object that is no hook."""

    version: str
    wave: int = 0
    sync_options: tuple[str, ...] = ()  # its own
    immutable: Mapping[str, Any] = {}  # by field
    is_kept_by_helm: bool = False
    has_finalizer: bool = False
    expires: bool = False  # it is likely to be gone by the next sync
    holds_data: bool = False
    served_by: ResourceKey | None = None  # the volume or the class that a claim or an Ingress names
    retains_data: bool = False  # for a volume or a class, whether the data outlives a claim
    # For a custom resource of an app with server-side diff, each field that it sets, with a digest of the value.
    fields: frozenset[tuple[str, str]] = frozenset()


class Finalizer(NamedTuple):
    """A workload's right to change a resource, such as `widgets` or `widgets/finalizers`, and that workload's wave."""

    group: str
    resource: str
    wave: int


class RenderSummary(NamedTuple):
    """All that is kept of an app's render."""

    shipped: tuple[ShippedResource, ...] = ()
    uses: tuple[KindUse, ...] = ()
    crds: AppCrds = AppCrds()
    added: tuple[ResourceKey, ...] = ()  # the plugin's own objects
    findings: tuple[Finding, ...] = ()  # from the rewrite
    objects: int = 0  # how many the render has, before the rewrite
    sync: SyncSummary = SyncSummary()
    applied: Mapping[ResourceKey, AppliedObject] = {}
    steps: Sequence[Section] = ()  # for people to read
    finalizers: tuple[Finalizer, ...] = ()
    hooks: frozenset[tuple[ResourceKey, str]] = frozenset()  # each with its version
    gate_namespace: str = ""  # the one that its policy chooses

    def versions(self) -> Iterator[tuple[ResourceKey, str]]:
        """Yield each object that a sync applies, hooks too, with the version that it is written in."""
        return chain(((key, item.version) for key, item in self.applied.items()), self.hooks)


class TreeNode(NamedTuple):
    """An Application, ApplicationSet or release in the tree of apps."""

    kind: str  # Application, ApplicationSet or Release
    name: str
    wave: int  # within its parent: a sync wave, or the step of a RollingSync
    is_in_no_step: bool = False  # its parent is a RollingSync that does not select it
    is_deleted_in_reverse: bool = False  # it is a RollingSync that deletes its last step first
    key: tuple[str, ...] = ()  # the same in every revision
    sync_options: tuple[str, ...] = ()  # its own
    for_children: tuple[str, ...] = ()  # the sync options that hold for all that it renders
    prunes_by_itself: bool = False
    goes_with_its_parent: bool = True  # it is deleted when that is


@dataclass(frozen=True, eq=False)
class App:
    """One Application or Helm release on one cluster."""

    name: str  # `namespace_name` where two Applications on a cluster share a name
    ref: AppRef
    mode: AppMode  # "release": Helm outside Argo CD; "rendered": known only from --rendered
    cluster: str
    namespace: str
    file: str  # where to edit it, relative to the repository
    line: int
    manifest: Mapping[str, Any]  # the Application; empty for a release
    lineage: tuple[TreeNode, ...]  # from an entry point down to the app itself
    origins: tuple[AppSource, ...]
    policy: Policy  # the layers that this app's render sees
    contents: RenderSummary

    def is_named_by(self, rule: OwnerRule | None) -> bool:
        return rule is not None and rule.is_app(self.ref)

    def creates_namespace(self, name: str) -> bool:
        """Whether Argo CD or Helm creates this Namespace for the app, without a manifest."""
        return name == self.namespace and (self.mode == "release" or "CreateNamespace=true" in self.sync_options)

    def has_namespace(self, name: str) -> bool:
        """Whether its own sync makes this namespace exist."""
        return self.creates_namespace(name) or name in self.contents.sync.namespaces

    @property
    def cascades(self) -> bool:
        """Whether its objects are deleted with it."""
        return self.mode == "release" or cascades(self.manifest)

    @property
    def sync_options(self) -> list[str]:
        return strings(self.manifest, "spec", "syncPolicy", "syncOptions")

    def would_delete(self, item: AppliedObject) -> bool:
        """Whether an object of this app is deleted with it."""
        is_allowed = self.mode == "release" or sync.deletes(item.sync_options, self.sync_options)
        return self.cascades and is_allowed and not item.is_kept_by_helm

    def would_prune(self, item: AppliedObject) -> bool:
        """Whether this app deletes an object that it applied and no longer renders, with no one asked to confirm."""
        if self.mode == "release":
            return not item.is_kept_by_helm
        return sync.prunes(item.sync_options, self.sync_options)

    @property
    def prunes_by_itself(self) -> bool:
        return self.mode == "release" or bool(dig(self.manifest, "spec", "syncPolicy", "automated", "prune"))

    @property
    def project(self) -> str:
        return string(self.manifest, "spec", "project") or "default"

    @cached_property
    def crds(self) -> list[ShippedResource]:
        return [item for item in self.contents.shipped if item.is_crd]

    @property
    def may_install_kinds(self) -> bool:
        """Whether it has anything besides CRDs that can make a kind exist."""
        return self.contents.crds.may_install_kinds

    @cached_property
    def is_crd_only(self) -> bool:
        """Whether the app exists to ship CRDs: it renders some, and nothing but their companions beside them."""
        related = [item for item in self.contents.shipped if item.is_crd or item.companion_of or item.is_namespace]
        return bool(self.crds) and len(related) == self.contents.objects


class Copy(NamedTuple):
    """One app's copy of an object."""

    app: App
    shipped: ShippedResource


class Cure(NamedTuple):
    """An entry of the policy's `audit` that may let an app render. The value is empty if it cannot be guessed."""

    setting: str
    key: str
    value: str


class RenderFailure(NamedTuple):
    """An app, ApplicationSet or entry point that could not be expanded or rendered."""

    app: str
    reason: str
    cluster: str = ""  # empty where it is unknown, or where the failure may hide apps for any cluster
    file: str = ""
    line: int = 0
    cause: str = ""  # with its cure, in words that hold for every app that fails so; empty if it is not a known one
    cures: tuple[Cure, ...] = ()
    is_accepted: bool = False

    @property
    def explanation(self) -> str:
        return self.reason if self.cause in ("", self.reason) else f"{self.reason}. {self.cause}"


@dataclass(frozen=True, eq=False)
class ClusterApps:
    """A cluster, and the apps whose destination it is."""

    name: str
    server: str
    apps: tuple[App, ...]  # sorted by name, and no name twice
    policy: Policy  # the repository's own
    is_complete: bool  # no failure can hide one of its apps

    @cached_property
    def copies(self) -> dict[ResourceKey, list[Copy]]:
        """Every cluster-scoped object that some app renders, stripped copies included."""
        found: dict[ResourceKey, list[Copy]] = {}
        for app in self.apps:
            for item in app.contents.shipped:
                found.setdefault(item.key, []).append(Copy(app, item))
        return dict(sorted(found.items()))

    @cached_property
    def crds(self) -> dict[str, list[Copy]]:
        return {key.name: copies for key, copies in self.copies.items() if key.kind == CRD_KIND}

    @cached_property
    def namespace_metadata(self) -> dict[str, Metadata]:
        """Each namespace that some app applies or has Argo CD create, with all that any of them gives it."""
        found: dict[str, Metadata] = {}
        for app in self.apps:
            managed = mapping(app.manifest, "spec", "syncPolicy", "managedNamespaceMetadata")
            created = Metadata(mapping(managed, "labels"), mapping(managed, "annotations"))
            own = [(app.namespace, created)] if app.creates_namespace(app.namespace) else []
            for name, metadata in (*own, *app.contents.sync.namespaces.items()):
                found[name] = found.get(name, Metadata()) | metadata
        return found

    @cached_property
    def policies(self) -> list[Policy]:
        """The repository's policy, then each other one that an app here sees."""
        return list({id(policy): policy for policy in (self.policy, *(app.policy for app in self.apps))}.values())

    def named_by(self, rule: OwnerRule | None) -> list[App]:
        """The apps here that a rule of one of `policies` names."""
        return self._named.get(_naming(rule), []) if rule else []

    @cached_property
    def _named(self) -> dict[OwnerRule, list[App]]:
        distinct = Policy(owners=tuple({_naming(rule) for policy in self.policies for rule in policy.owners}))
        named: dict[OwnerRule, list[App]] = {}
        for app in self.apps:
            for rule in distinct.rules_naming(app.ref):
                named.setdefault(rule, []).append(app)
        return named

    def owner_of_crd(self, name: str) -> OwnerRule | None:
        copies = self.crds.get(name, [])
        return self._owner(copies, lambda policy: policy.owner_of_crd(name)) if self.assigns(name) else None

    def assigns(self, *names: str) -> bool:
        """Whether any of `policies` has a rule for one of these CRDs or Namespaces. It spares asking each in turn."""
        return bool(self._patterns.matching(*names))

    @cached_property
    def _patterns(self) -> PatternIndex[None]:
        rules = (rule for policy in self.policies for rule in policy.owners)
        return PatternIndex({(pattern, None) for rule in rules for pattern in (*rule.crds, *rule.namespaces)})

    def owner_of_namespace(self, name: str) -> OwnerRule | None:
        copies = self.copies.get(ResourceKey("", "Namespace", "", name), [])
        return self._owner(copies, lambda policy: policy.owner_of_namespace(name)) if self.assigns(name) else None

    def _owner(self, copies: list[Copy], ask: Callable[[Policy], OwnerRule | None]) -> OwnerRule | None:
        # The shippers' policies come first: a deeper .cmp.yaml may be more specific than the root's.
        policies = chain((copy.app.policy for copy in copies), self.policies)
        return next(filter(None, map(ask, policies)), None)


def _naming(rule: OwnerRule) -> OwnerRule:
    """The rule without what it assigns and where it stands."""
    return OwnerRule(rule.kind, rule.names, from_administrator=rule.from_administrator)


class ArgoSettings(NamedTuple):
    """What the repository says of Argo CD's own configuration."""

    is_known: bool = False
    has_application_health: bool = False
    file: str = ""
    global_projects: tuple[Mapping[str, Any], ...] = ()  # each with a projectName and a labelSelector
    health_checks_sync: bool = False  # the check for Applications looks at their sync status too
    health_may_exempt: bool = False  # it reads more than their status, and so may pass some that are not up


@dataclass(frozen=True, eq=False)
class Repository:
    """Every app of a Git repository, by cluster, and those that could not be rendered."""

    root: Path
    policy: Policy  # the administrator's file and the repository's top .cmp.yaml, or --policy
    clusters: tuple[ClusterApps, ...]
    failures: tuple[RenderFailure, ...]
    findings: tuple[Finding, ...]  # about the tree of apps itself: cycles, clashing names
    projects: Mapping[str, AppProject]  # with what their global projects add
    argo: ArgoSettings
    resource: Callable[[ShippedResource], Resource]  # the object as rendered, before the rewrite
    compare: Callable[[Iterable[ConflictingCopies]], Losses]
    is_partial: bool = False  # only some entry points were named, so there may be more apps

    @property
    def apps(self) -> Iterator[App]:
        return (app for cluster in self.clusters for app in cluster.apps)

    @property
    def unaccepted_failures(self) -> list[RenderFailure]:
        return [failure for failure in self.failures if not failure.is_accepted]


class RepositoryOptions(NamedTuple):
    """How to find and render a repository's apps."""

    roots: tuple[Path, ...] = ()  # entry points; without any, the repository is searched
    policy_file: Path | None = None
    clusters_file: Path | None = None
    rendered: Path | None = None
    repo_map: Mapping[str, Path] = {}
    offline: bool = False
    jobs: int = 0  # 0 means one for each core
    use_cache: bool = True
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    is_partial: bool = False  # the roots are only some of the repository's
    excluded: tuple[Path, ...] = ()
    allow_incomplete: tuple[str, ...] = ()  # names or globs
    renderers: tuple[tuple[str, str], ...] = ()  # by another plugin's name or glob
    proxy: ProxySettings = ProxySettings()
    report_dir: Path | None = None
