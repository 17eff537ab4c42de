"""One app's settings: every entry under `apps:` that names it, laid over each other."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cmp.policy.waits import Wait

# The keys whose field has another name.
_FIELDS = {"intoSync": "into_sync", "waitTimeout": "wait_timeout"}


class Installer(NamedTuple):
    by: str
    crds: tuple[str, ...]


class OrderSettings(NamedTuple):
    crds: bool = True
    infer: bool = True
    timeout: int = 120
    bootstrap: tuple[str, ...] = ()
    main: tuple[str, ...] = ()
    into_sync: tuple[str, ...] = ()
    installs: tuple[Installer, ...] = ()


class GateSettings(NamedTuple):
    enabled: bool = True
    timeout: int = 300
    wait_timeout: int = 900
    namespace: str = ""


class ReportSettings(NamedTuple):
    enabled: bool = True
    namespace: str = ""
    name: str = ""


class CrdSource(NamedTuple):
    """`path` is relative to `base`, and must stay inside `root` when there is one."""

    place: str
    base: Path
    root: Path | None
    path: str = ""
    url: str = ""
    sha256: str = ""


class UserPatch(NamedTuple):
    place: str
    target: dict[str, Any]
    patch: list[dict[str, Any]]


class AppEntry(NamedTuple):
    pattern: str
    values: dict[str, Any]
    crd_sources: tuple[CrdSource, ...]
    patches: tuple[UserPatch, ...]


class AppSettings(NamedTuple):
    allow_empty: bool = False
    order: OrderSettings = OrderSettings()
    gate: GateSettings = GateSettings()
    report: ReportSettings = ReportSettings()
    crd_sources: tuple[CrdSource, ...] = ()
    patches: tuple[UserPatch, ...] = ()
    waits: tuple[Wait, ...] = ()


def combine(entries: Iterable[AppEntry]) -> AppSettings:
    """Lists add up. For any other value the later entry wins."""
    settings = AppSettings()
    for entry in entries:
        order, gate = (
            {_FIELDS.get(key, key): value for key, value in entry.values.get(part, {}).items()}
            for part in ("order", "gate")
        )
        installs = tuple(Installer(item["by"], tuple(item["crds"])) for item in order.pop("installs", ()))
        order["installs"] = settings.order.installs + installs
        for name in ("bootstrap", "main", "into_sync"):
            order[name] = (*getattr(settings.order, name), *order.get(name, ()))
        settings = AppSettings(
            entry.values.get("allowEmpty", settings.allow_empty),
            settings.order._replace(**order),
            settings.gate._replace(**gate),
            settings.report._replace(**entry.values.get("report", {})),
            settings.crd_sources + entry.crd_sources,
            settings.patches + entry.patches,
            settings.waits + tuple(map(Wait.from_entry, entry.values.get("waits", ()))),
        )
    return settings
