"""Made-up clusters of apps that use each other's kinds, and a model of their first syncs with no code of ours."""

import itertools
import random

from tests.harness.parts import OPTIONS, WAVE, config_map, crd, in_wave, is_gate, operator, resource, with_metadata

SKIP = "SkipDryRunOnMissingResource=true"


def made_up_apps(seed: int) -> dict[str, list[dict]]:
    """Each app brings one kind, by a CRD or an operator, and uses some. A kind's group is its app's name."""
    chance = random.Random(seed)
    names = [f"app{number}" for number in range(chance.randint(2, 4))]

    def placed(objects: list[dict]) -> list[dict]:
        wave = chance.choice([-1, 1]) if chance.random() < 0.3 else None
        return [item if wave is None else in_wave(wave, item) for item in objects]

    apps = {}
    for name in names:
        shipped = [crd(f"{name}.test", name.title(), scope="Namespaced")]
        apps[name] = [config_map(name), *placed(chance.choice([shipped, operator(name, f"{name}.test", f"{name}s")]))]
        for other in (other for other in [*names, "nobody"] if chance.random() < (0.35 if other in names else 0.03)):
            used = resource(f"{other}.test/v1", other.title(), name)
            apps[name] += placed([with_metadata(used, annotations={OPTIONS: SKIP}) if chance.random() < 0.3 else used])
    return apps


def outcomes(apps: dict[str, list[dict]]) -> dict[str, str]:
    """Say of each app whether it syncs at its first attempt even if it starts first, only by retries, or never."""
    in_the_end = _settled(apps, set())
    found = {}
    for name, objects in apps.items():
        others = {other: theirs for other, theirs in apps.items() if other != name}
        if not _attempt(objects, set(in_the_end), {}):
            found[name] = "never"
        else:
            found[name] = "syncs" if _attempt(objects, set(), others) else "retries"
    return found


def _settled(apps: dict[str, list[dict]], served: set[str]) -> set[str]:
    """Let the apps retry until that brings no more kinds."""
    before = None
    while before != served:
        before = set(served)
        for objects in apps.values():
            _attempt(objects, served, {}, served)
    return served


def _attempt(objects: list[dict], served: set[str], others: dict[str, list[dict]], coming: set[str] | None = None):
    """Sync once, adding to `served`. Other apps, and operators with kinds `coming`, get on only while a gate waits."""
    coming = set() if coming is None else coming
    shipped = {item["spec"]["names"]["kind"] for item in objects if item["kind"] == "CustomResourceDefinition"}
    checked = {item["kind"] for item in objects if _is_custom(item) and SKIP not in _annotation(item, OPTIONS)}
    if not checked <= served | shipped:
        return False
    for _, group in itertools.groupby(sorted(objects, key=_wave), _wave):
        step = list(group)
        served.update(item["spec"]["names"]["kind"] for item in step if item["kind"] == "CustomResourceDefinition")
        is_applied = all(item["kind"] in served for item in step if _is_custom(item))
        coming.update(item["metadata"]["name"].title() for item in step if item["kind"] == "Deployment")
        if not is_applied:
            return False
        lines = (line for gate in filter(is_gate, step) for line in gate["data"]["needs"].splitlines())
        for line in (line for line in lines if line.startswith("kind ")):
            brought = set() if line.split()[1] in served else _settled(others, served | coming)
            served.update(brought & {line.split()[1]})
            if line.split()[1] not in served and line.endswith("required"):
                return False
    return True


def _is_custom(item: dict) -> bool:
    return item["apiVersion"].endswith(".test/v1")


def _annotation(item: dict, name: str) -> str:
    return (item["metadata"].get("annotations") or {}).get(name, "")


def _wave(item: dict) -> int:
    return int(_annotation(item, WAVE) or 0)
