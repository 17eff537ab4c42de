"""Brings an existing policy up to date: it adds missing owners, changes the waits that differ, and drops old keys."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.init.policy_text import owner_lines, policy_text, wait_lines
from cmp.commands.init.proposal import Proposal
from cmp.errors import StewardError
from cmp.kube.fields import mappings
from cmp.limits import MAX_POLICY_BYTES
from cmp.policy.editing import PolicyText
from cmp.policy.migration import migration
from cmp.policy.waits import Wait
from cmp.repository.waits import one_app_each


class PolicyFile(NamedTuple):
    """A policy's file, with the text that it has, if any, and the text that it should have."""

    path: Path
    old: bytes | None
    new: bytes

    @classmethod
    def updated(cls, path: Path, proposal: Proposal) -> "PolicyFile":
        if path.is_symlink():
            raise StewardError(f"{path} is a link; name the file that it points to with --policy")
        if not path.exists():
            return cls.proposed(path, proposal)
        old = read_bytes(path, MAX_POLICY_BYTES)
        return cls(path, old, updated_policy(old, str(path), proposal))

    @classmethod
    def proposed(cls, path: Path, proposal: Proposal) -> "PolicyFile":
        return cls(path, None, policy_text(proposal).encode())

    def write(self) -> bool:
        """Write the file if it is to change, and say whether it was."""
        if self.old is None:
            refuse_existing(self.path)  # rendering may have taken minutes
        if self.new != self.old:
            write_atomic(self.path, self.new)
        return self.new != self.old


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise StewardError(
            f"{path} exists, and is never overwritten. `cmp init --update` adds what it lacks, and "
            "`cmp init --dry-run` prints that"
        )


def updated_policy(data: bytes, origin: str, proposal: Proposal) -> bytes:
    """The policy's new text, or `data` itself if nothing is to change."""
    policy, wanted = PolicyText(data, origin), proposal.waits.waits
    changes, places = migration(policy.values), proposal.waits.gate_namespaces
    if not (proposal.decisions or changes or places) and "waits" in policy.values and _has(policy, wanted):
        return data
    policy.patch(*changes)
    policy.merge({"apps": {app: {"gate": {"namespace": place}} for app, place in places.items()}} if places else {})
    if proposal.decisions:
        policy.append("owners", owner_lines(proposal))
    if not _has(policy, wanted):
        _update_waits(policy, wanted)
    if "waits" not in policy.values:
        policy.patch({"op": "add", "path": "/waits", "value": []})
    if not _has(policy, wanted):
        raise StewardError(f"cannot update the waits of {origin} as it is laid out. Remove them, and run this again")
    return policy.checked()


def _has(policy: PolicyText, waits: Sequence[Wait]) -> bool:
    return one_app_each(map(Wait.from_entry, mappings(policy.values, "waits"))) == one_app_each(waits)


def _update_waits(policy: PolicyText, wanted: Sequence[Wait]) -> None:
    """An entry stays where it is, with its comments, as long as it waits for the same app in the same way."""
    left: dict[Wait, list[Wait]] = {}
    for wait in wanted:
        left.setdefault(_way(wait), []).append(wait)
    changes: list[dict[str, Any]] = []
    removals: list[dict[str, Any]] = []
    for index, entry in enumerate(mappings(policy.values, "waits")):
        old = Wait.from_entry(entry)
        alike = left.get(_way(old), [])
        if new := max(alike, key=lambda each: len({*each.apps} & {*old.apps}), default=None):
            alike.remove(new)
            for key in ("apps", "kinds"):
                changes += _list_changes(f"/waits/{index}/{key}", entry.get(key), new.to_entry().get(key))
        else:
            removals.append({"op": "remove", "path": f"/waits/{index}"})
    policy.patch(*(change for change in changes if change["op"] == "add"))
    policy.patch(*(change for change in changes if change["op"] != "add"))
    if added := [wait for waits in left.values() for wait in waits]:
        policy.append("waits", wait_lines(added))
    policy.patch(*reversed(removals))


def _way(wait: Wait) -> Wait:
    return wait._replace(apps=(), kinds=wait.kinds and (("", ""),))


def _list_changes(path: str, old: list[Any] | None, new: list[Any] | None) -> Iterator[dict[str, Any]]:
    if old is None or new is None:
        if old != new:
            yield {"op": "remove", "path": path} if new is None else {"op": "add", "path": path, "value": new}
        return
    had, wanted = set(map(_key, old)), set(map(_key, new))
    yield from ({"op": "add", "path": f"{path}/-", "value": item} for item in new if _key(item) not in had)
    gone = [at for at, item in enumerate(old) if _key(item) not in wanted]
    yield from ({"op": "remove", "path": f"{path}/{at}"} for at in reversed(gone))


def _key(item: object) -> str:
    return json.dumps(item, sort_keys=True)
