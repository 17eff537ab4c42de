"""Rewrites every object of a CRD in its storage version, and then trims `status.storedVersions`.

It keeps no state. An empty patch makes the API server store an object anew only if its bytes would differ, so a second
run after a kill costs little and changes nothing twice.
"""

import itertools
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Literal, NamedTuple

from cmp.clients.cluster import (
    CONFLICT_ATTEMPTS,
    CONNECTIONS,
    CRDS,
    PAGE_SIZE,
    ApiResource,
    Cluster,
    ClusterError,
    ConflictError,
    NotFoundError,
    UnreachableError,
)
from cmp.commands.live.backup import Backup, current_backup, write_backup
from cmp.commands.live.storage.target import choose_target
from cmp.commands.live.usage import conversion_webhooks
from cmp.errors import StewardError
from cmp.findings import Finding, Problem, rule
from cmp.kube.resource import Resource
from cmp.output.progress import Progress
from cmp.output.wording import counted, listing
from cmp.review.definition import read_crd
from cmp.review.impact.losses import lost_values, version_at_risk
from cmp.review.schema import field_name

# Every API server must have seen a new storage version before an object is written. They do so by a watch, in well
# under this time, and nothing shows when they have.
SETTLING_SECONDS = 5
_LISTINGS = 3


class Request(NamedTuple):
    to: str
    new_copies: dict[str, Resource]
    # None for no backup.
    backups: Path | None
    apply: bool
    allow_loss: bool


@dataclass
class Migration:
    """What was found for one CRD, and what was done. `stored` are its stored versions as they were at the start."""

    crd: str
    version: str
    stored: list[str]
    changes_the_crd: bool
    state: Literal["unneeded", "planned", "refused", "failed", "done"] = "planned"
    objects: int = 0
    rewritten: int = 0
    backup: Backup | None = None
    findings: list[Finding] = field(default_factory=list)


class Migrator:
    """Making one reads the CRD, so that every wrong argument is found before anything is written."""

    def __init__(self, cluster: Cluster, name: str, request: Request, progress: Progress) -> None:
        self._cluster, self._request, self._progress = cluster, request, progress
        resource = cluster.get(CRDS, name)
        if resource is None:
            raise StewardError(f"{cluster.label} has no CRD {name}; give its whole name, such as widgets.example.com")
        if request.new_copies and name not in request.new_copies:
            raise StewardError(f"--new-copy holds no CRD {name}")
        self._live = read_crd(resource)
        self._target = choose_target(self._live, request.to, request.new_copies.get(name))
        stored = list(self._live.stored_versions or ())
        self._result = Migration(name, self._target.version, stored, self._target.versions is not None)

    def run(self) -> Migration:
        result = self._result
        if result.stored == [result.version] and not result.changes_the_crd:
            result.state = "unneeded"
        elif findings := self._obstacles():
            result.state, result.findings = "refused", findings
        elif self._request.apply:
            result.findings = self._migrate()
            result.state = "failed" if result.findings else "done"
        return result

    def _obstacles(self) -> list[Finding]:
        live, between = self._live, self._target.between
        webhook = conversion_webhooks(self._cluster, [live.resource]).get(live.name)
        if webhook and webhook.has_backend is False:
            return storage_not_migrated(
                live.name, f"Its conversion webhook, {webhook.address}, {webhook.detail}. Mend that"
            )
        if not live.version_to_read():
            return storage_not_migrated(live.name, "It serves no version. Have it serve one")
        self._result.objects = self._cluster.count(self._api(live.version_to_read()))
        # Reading is what drops a field, so one that the live storage version lacks is gone already.
        version = version_at_risk(live, between) if self._target.versions and not self._request.allow_loss else ""
        items = self._cluster.items(self._api(version)) if version else ()
        lost = Counter(
            name for item in items for name in {field_name(path) for path, _ in lost_values(live, between, item)}
        )
        if not lost:
            return []
        fields = listing(f"{name} of {counted(count, 'object')}" for name, count in sorted(lost.items()))
        cause = f"{self._target.version} has no place for {fields}, and no webhook converts that"
        return storage_not_migrated(live.name, f"{cause}. Move those values, or pass --allow-loss")

    def _migrate(self) -> list[Finding]:
        cluster, crd, folder = self._cluster, self._live.resource, self._request.backups
        if folder:
            self._progress(f"Backing up {crd.name}", 0, self._result.objects)
            self._result.backup = current_backup(cluster, folder, crd) or write_backup(cluster, folder, crd)
        if self._target.versions:
            patch = {
                "metadata": {"resourceVersion": crd.metadata["resourceVersion"]},
                "spec": {"versions": self._target.versions},
            }
            crd = cluster.patch(CRDS, crd.name, "", patch)
        # An earlier run may have been killed just after it changed the CRD.
        time.sleep(SETTLING_SECONDS)
        if failures := self._rewrite_all():
            first = listing((f"{name} ({why})" for name, why in failures.items()), 3)
            return storage_not_migrated(
                crd.name, f"{counted(len(failures), 'object')} could not be written: {first}. Mend that"
            )
        return self._trim(crd)

    def _rewrite_all(self) -> dict[str, str]:
        """Write each object, a page at a time. Return why for each that failed."""
        api, result = self._api(self._target.version), self._result
        for _ in range(_LISTINGS):
            failures, result.rewritten = dict[str, str](), 0
            try:
                with ThreadPoolExecutor(CONNECTIONS) as pool:
                    for page in _pages(self._cluster.items(api, metadata_only=True)):
                        for item, why in zip(page, pool.map(lambda item: self._rewrite(api, item), page), strict=True):
                            failures |= {f"{item.namespace}/{item.name}".lstrip("/"): why} if why else {}
                            result.rewritten += not why
                            done = result.rewritten + len(failures)
                            self._progress(f"Rewriting {result.crd}", done, max(done, result.objects))
            except ClusterError as error:
                if error.status != HTTPStatus.GONE:  # a listing expires after some minutes
                    raise
            else:
                return failures
        raise ClusterError(f"the listing of {result.crd} keeps expiring. Run the command again: each run is quicker")

    def _rewrite(self, api: ApiResource, item: Resource) -> str:
        """Return why an object cannot be written, or "". A message of the server's could quote one of its values."""
        for attempt in range(CONFLICT_ATTEMPTS):
            try:
                self._cluster.patch(api, item.name, item.namespace, {})
            except ConflictError:
                time.sleep(0.05 * 2**attempt)
            except NotFoundError:
                # It has been deleted, unless it is the version that has gone.
                return "" if self._cluster.discover(api.group, api.version) else "its version is not served"
            except UnreachableError:
                raise
            except ClusterError as error:
                return HTTPStatus(error.status).phrase if error.status else "no answer"
            else:
                return ""
        return "it keeps changing"

    def _trim(self, before: Resource) -> list[Finding]:
        """Trim the stored versions, unless the CRD's spec has changed since `before`. It may have changed back."""
        for _ in range(CONFLICT_ATTEMPTS):
            now = self._cluster.get(CRDS, before.name)
            if now is None or any(now.metadata[key] != before.metadata[key] for key in ("uid", "generation")):
                break
            version = {"resourceVersion": now.metadata["resourceVersion"]}
            patch = {"metadata": version, "status": {"storedVersions": [self._target.version]}}
            try:
                self._cluster.patch(CRDS, now.name, "", patch, subresource="status")
            except ConflictError:
                continue
            return []
        cause = "It changed meanwhile, so objects may have been stored in another version"
        return storage_not_migrated(before.name, f"{cause}. Stop what changes it, such as self-heal")

    def _api(self, version: str) -> ApiResource:
        return ApiResource.of_crd(self._live.resource, version)


def _pages(items: Iterator[Resource]) -> Iterator[list[Resource]]:
    return iter(lambda: list(itertools.islice(items, PAGE_SIZE)), [])


@rule(
    "storage-not-migrated",
    "error",
    "A CRD's objects could not all be stored in one version, so its stored versions are as they were.",
)
def storage_not_migrated(crd: str, cause_and_cure: str) -> Iterator[Problem]:
    yield Problem(crd, f"{cause_and_cure}, and run this again. No stored version was trimmed.")
