"""Checks what gates need: the controller and its clusters, the health checks, the policy and the projects."""

import re
from collections.abc import Iterator

from cmp.argocd import sync
from cmp.argocd.clusters import IN_CLUSTER, KnownClusters
from cmp.argocd.plugin import GATE_HEALTH_KEY, GUARD, PLUGIN_NAME
from cmp.argocd.status import AppStatus
from cmp.clients.cluster import ClusterError
from cmp.commands.check.install import CONTROLLER, PROXY, Install, containers
from cmp.commands.check.outcome import Outcome
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.kube.kinds import BUILTIN_NAMESPACES, is_builtin
from cmp.kube.resource import CRD, ResourceKey
from cmp.output.wording import counted, listing
from cmp.policy.model import Policy
from cmp.policy.reader import read_policy
from cmp.readiness.questions import has_condition

_OLDEST, _NEWEST_TRIED = (2, 14), (3, 6)
_CRD_HEALTH_KEY = "resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition"
_ADD_CHECKS = "Add our values file to Argo CD's own release, or apply our patch to argocd-cm: see docs/install.md."
_MERGE = "Use charts/crd-steward/files/gate-health.lua, with your script in place of `return other`."
_POLICY = "crd-steward-policy"


def version(install: Install) -> Iterator[Outcome]:
    found = ".".join(map(str, install.version))
    if owners := [name for name in install.repo_server.owner_references if name.startswith("ArgoCD/")]:
        cure = "Make each change in that resource, or it is undone: see docs/install.md."
        yield Outcome("warning", f"An operator manages this Argo CD, from {owners[0]}.", cure)
    if not found:
        yield Outcome("unknown", "The tag of the repo server's image shows no version.", "It must be 2.14 or later.")
    if install.version < _OLDEST:
        yield Outcome(
            "failed", f"Argo CD {found} is older than any that this release supports.", "Upgrade to 2.14 or later."
        )
    if install.version > _NEWEST_TRIED:
        yield Outcome("warning", f"Argo CD {found} is newer than any that this release has been tried on.")
    yield Outcome("ok", f"Argo CD {found} is supported.")


def controller(install: Install) -> Iterator[Outcome]:
    if install.settings("crd-steward-settings").get("CMP_CONTROLLER") == "false" and not install.controller:
        yield Outcome(
            "warning",
            "It is switched off, so no app waits for another, and no upgrade is guarded.",
            "Set `controller.enabled: true`.",
        )
    if install.controller is None:
        yield Outcome(
            "failed",
            f"There is no Deployment {CONTROLLER}, so each gate holds its sync for two minutes.",
            "Install our chart.",
        )
        return
    if not any(has_condition(pod, "Ready") for pod in install.pods_of(install.controller)):
        yield Outcome(
            "failed",
            "It has no ready pod, so each gate holds its sync for two minutes.",
            f"See `kubectl -n {install.namespace} logs deployment/{CONTROLLER}`.",
        )
    tags = {
        string(found, "image").partition("@")[0].rpartition(":")[2]
        for found in (*containers(install.controller), *install.sidecars.values())
    }
    if len(tags) > 1:
        yield Outcome(
            "warning",
            f"It and the sidecar run different releases: {listing(sorted(tags))}.",
            "Write the values file anew, and apply that.",
        )
    yield Outcome("ok", "It is running, and watches the Applications.")


def clusters(install: Install) -> Iterator[Outcome]:
    known = KnownClusters(install.clusters)
    others = [found for found in install.clusters if known.resolve(server=found.server).server != IN_CLUSTER.server]
    if not others:
        yield Outcome("ok", "Argo CD deploys only to its own cluster.")
    pods = install.pods_of(install.controller) if install.controller else []
    pod = next((pod for pod in pods if has_condition(pod, "Ready")), None)
    if pod is None:
        yield Outcome("unknown", "Only a running controller can say which clusters it reaches.")
        return
    reached = install.metric(pod, "crd_steward_controller_cluster_reachable", "server")
    if away := [found.name for found in others if reached.get(found.server) == 0]:
        cure = f"Its log says why: `kubectl -n {install.namespace} logs deployment/{CONTROLLER}`."
        yield Outcome("failed", f"The controller cannot reach {listing(away)}, so no gate there waits.", cure)
    if untried := [found.name for found in others if found.server not in reached]:
        yield Outcome("unknown", f"The controller has not yet tried {listing(untried)}.", "Run this again in a minute.")
    yield Outcome("ok", f"The controller reaches {counted(len(others), 'other cluster')}.")


def health_checks(install: Install, is_before_install: bool = False) -> Iterator[Outcome]:
    settings = install.settings("argocd-cm")
    script = settings.get(GATE_HEALTH_KEY, "")
    if script and PLUGIN_NAME not in script:
        yield Outcome(
            "failed", "argocd-cm has a health check of its own for ConfigMaps, and there can be only one.", _MERGE
        )
    if re.search(r"(?m)^\W*ConfigMap\W*:\s+health\.lua", settings.get("resource.customizations", "")):
        cause = "Under resource.customizations, argocd-cm has a health check for ConfigMaps, which ours replaces."
        yield Outcome("warning", cause, _MERGE)
    if is_before_install:
        yield Outcome("ok", "No health check for ConfigMaps is in the way of ours.")
    if not script:
        yield Outcome(
            "failed", "argocd-cm lacks our health check for ConfigMaps, so no gate holds a sync.", _ADD_CHECKS
        )
    if GUARD not in script:
        yield Outcome("failed", "Our health check is of an older release, so no guard holds a sync.", _ADD_CHECKS)
    if "local other = nil" in script and install.version < (3, 6):
        cure = "Write the values file anew, with `argoCdVersion` set to the release that runs."
        yield Outcome(
            "failed" if install.version else "unknown",
            "Our health check is for Argo CD 3.6 or later. Before that, a sync would wait for ever on any ConfigMap.",
            cure,
        )
    if (3, 0) <= install.version < (3, 5) and _CRD_HEALTH_KEY not in settings:
        yield Outcome("warning", "This Argo CD calls a new CRD Degraded, which can fail a first sync.", _ADD_CHECKS)
    yield Outcome("ok", "argocd-cm has ours.")


def policy(install: Install) -> Iterator[Outcome]:
    if install.config_map(_POLICY) is None:
        yield Outcome("failed", f"There is no ConfigMap {_POLICY}, which the sidecar mounts.", "Install our chart.")
    try:
        found = _policy(install)
    except ClusterError:
        raise
    except StewardError as error:
        yield Outcome("failed", f"{error}.", "Correct the chart's value `policy`.")
        return
    if PROXY in install.sidecars and not found.proxy.apps:
        yield Outcome(
            "warning",
            "It selects no app for the proxy.",
            'Set `proxy: {apps: ["*"], mode: observe}` in the chart\'s value `policy`.',
        )
    if PROXY in install.sidecars:
        selected = sum(bool(found.proxy.mode_for(app.ref)) for app in install.apps)
        verb = "rewrites" if found.proxy.mode == "rewrite" else "only observes"
        yield Outcome("ok", f"The proxy {verb} {selected} of {counted(len(install.apps), 'app')}.")
    yield Outcome("ok", "The administrator's policy is valid.")


def projects(install: Install) -> Iterator[Outcome]:
    ours = ResourceKey("", "ConfigMap", "", "")
    changed = [app for app in install.apps if _has_crds_or_their_objects(app)]
    used = {app.project for app in changed}
    changes = {
        name: change for name, project in install.projects.items() if (change := project.change_to_permit(ours, ""))
    }
    if refusing := sorted(used & changes.keys()):
        cause = f"{listing(refusing)} would refuse the ConfigMaps that we add, and so fail a sync."
        yield Outcome("failed", cause, f"In {refusing[0]}, {changes[refusing[0]]}.")
    try:
        settings_for = _policy(install).settings_for
    except StewardError:
        settings_for = Policy().settings_for
    placeless = [app for app in changed if not any(key.namespace for key in app.resources)]
    if names := [
        app.qualified_name
        for app in placeless
        if app.destination_namespace not in BUILTIN_NAMESPACES and not settings_for(app.ref).gate.namespace
    ]:
        cause = f"{listing(names)} has nothing in any namespace, so it gets no gate and no guard."
        setting = f"apps: {{{names[0]}: {{gate: {{namespace: default}}}}}}"
        cure = f"If its project allows that, set `{setting}` in a policy, as `cmp init` does."
        yield Outcome("warning", cause, cure)
    yield Outcome("ok", "Each project with CRDs or custom resources allows our ConfigMaps.")


def _policy(install: Install) -> Policy:
    return read_policy(install.settings(_POLICY).get("policy.yaml", "").encode(), f"ConfigMap/{_POLICY}")


def _has_crds_or_their_objects(app: AppStatus) -> bool:
    return any(key[:2] == CRD or not (is_builtin(key.group) or key[:2] in sync.OWN_KINDS) for key in app.resources)
