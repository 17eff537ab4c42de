"""Finds the policy's layers and joins them: the administrator's file, the repository's files, the app's parameter."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.limits import MAX_POLICY_BYTES
from cmp.policy.model import AuditSettings, Policy

FILE_NAME = ".cmp.yaml"
ADMINISTRATOR_VARIABLE = "CMP_POLICY"
CONTROLLER_VARIABLE = "CMP_CONTROLLER"
INLINE_ORIGIN = "parameter policy"

# A later layer may ask for more care than the administrator did, and never for less.
_CAREFUL = {"unowned": "fail", "strip": "skip", "tracking": "label"}

# An audit and the proxy ask for the same few policies for each app. The proxy meets new ones for as long as it runs.
_remembered = functools.lru_cache(maxsize=8)


class _Layer(NamedTuple):
    """A policy's text. Paths in it start at `base`, and may not leave `root`."""

    data: bytes
    origin: str
    base: Path
    root: Path | None


def load_policy(
    directory: Path | None,
    root: Path | None,
    *,
    explicit: Path | None = None,
    inline: str = "",
    admin: Path | Policy | None = None,
) -> Policy:
    """`explicit` stands in for the files from `root` down to `directory`. `admin` defaults to $CMP_POLICY."""
    if explicit:
        layers = [_read_file(explicit)]
    else:
        layers = [_read_file(path, root or directory) for path in repository_files(directory, root)]
    if inline.strip():
        layers.append(_Layer(inline.encode(errors="replace"), INLINE_ORIGIN, directory or Path(), root or directory))
    if isinstance(admin, Policy):
        return join(admin, list(map(_parsed, layers)))
    return _joined(_administrators_layer(admin), tuple(layers))


def administrators_policy(path: Path | None = None) -> Policy:
    return _joined(_administrators_layer(path), ())


def repository_files(directory: Path | None, root: Path | None) -> Iterator[Path]:
    if directory is None:
        return
    directory = directory.resolve()
    top = root.resolve() if root and directory.is_relative_to(root.resolve()) else directory
    for folder in reversed([directory, *directory.parents]):
        if not folder.is_relative_to(top):
            continue
        path = folder / FILE_NAME
        if os.path.lexists(path):
            if not path.resolve().is_relative_to(top):
                raise StewardError(f"{path} is a link to a file outside the repository; copy the policy in")
            yield path
        elif path.with_suffix(".yml").exists():
            raise StewardError(f"{path.with_suffix('.yml')} would be ignored; rename it to {FILE_NAME}")


def join(administrator: Policy, layers: Sequence[Policy]) -> Policy:
    policy = administrator._replace(
        owners=tuple(rule._replace(from_administrator=True) for rule in administrator.owners),
        audit=AuditSettings(),  # its paths are those of some repository
    )
    if os.environ.get(CONTROLLER_VARIABLE, "").lower() == "false":
        policy = policy._replace(has_controller=False)
    for layer in layers:
        choices = {
            key: getattr(layer, key)
            for key, careful in _CAREFUL.items()
            if key in layer.given and (key not in administrator.given or getattr(layer, key) == careful)
        }
        policy = policy._replace(
            files=policy.files + layer.files,
            owners=policy.owners + layer.owners,
            apps=policy.apps + layer.apps,
            waits=policy.waits if layer.waits is None else (policy.waits or ()) + layer.waits,
            kinds=policy.kinds + layer.kinds,
            severities=policy.severities + layer.severities,
            waivers=policy.waivers + layer.waivers,
            releases=policy.releases + layer.releases,
            audit=layer.audit if "audit" in layer.given else policy.audit,
            licence_header=layer.licence_header or policy.licence_header,
            given=policy.given | layer.given,
            has_own_layer=policy.has_own_layer or bool(layer.given),
            **choices,
        )
    return policy


def _administrators_layer(path: Path | None) -> _Layer | None:
    name = path or os.environ.get(ADMINISTRATOR_VARIABLE)
    return _read_file(Path(name)) if name else None


def _read_file(path: Path, root: Path | None = None) -> _Layer:
    return _Layer(read_bytes(path, MAX_POLICY_BYTES), str(path), path.parent, root)


@_remembered
def _joined(administrator: _Layer | None, layers: tuple[_Layer, ...]) -> Policy:
    return join(_parsed(administrator) if administrator else Policy(), list(map(_parsed, layers)))


@_remembered
def _parsed(layer: _Layer) -> Policy:
    from cmp.policy.reader import read_policy  # a render with no policy does not pay for the schema

    return read_policy(*layer)
