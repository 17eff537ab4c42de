"""The administrator's policy, read again whenever its file changes."""

import threading
from pathlib import Path

from cmp.commands.proxy.telemetry import POLICY_VALID
from cmp.errors import StewardError
from cmp.output.log import log
from cmp.policy.layers import ADMINISTRATOR_VARIABLE, administrators_policy
from cmp.policy.model import Policy


class PolicyFile:
    """A broken edit leaves the last good policy in force. With none, nobody can tell which apps are selected."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._seen: object = None
        self._good: tuple[Policy, int] | None = None if path else (Policy(), 0)
        self._problem = ""
        if not path:
            POLICY_VALID.set(1)
            log("warning", f"{ADMINISTRATOR_VARIABLE} names no policy, so no app is rewritten")
        self.reload()

    def current(self) -> tuple[Policy, int]:
        """The policy in force, and a number that changes with it."""
        self.reload()
        if self._good is None:
            raise StewardError(f"the administrator's policy is broken: {self._problem}")
        return self._good

    def reload(self) -> None:
        with self._lock:
            if self._path and (stamp := _stamp(self._path)) != self._seen:
                self._seen = stamp
                self._read(self._path)

    def _read(self, path: Path) -> None:
        try:
            policy = administrators_policy(path)
            if not policy.given:  # as it is for a moment while an editor saves it
                raise StewardError(f"{path} is empty; write at least `version: 1`")
        except StewardError as error:
            self._problem = str(error)
            effect = "the last good one stays in force" if self._good else "every render fails"
            log("error", f"the policy is broken, so {effect}", error=self._problem)
            POLICY_VALID.set(0)
        else:
            self._good = (policy, self._good[1] + 1 if self._good else 1)
            proxy = policy.proxy
            log("info", "loaded the policy", file=str(path), mode=proxy.mode, apps=proxy.apps, excepted=proxy.excepted)
            POLICY_VALID.set(1)


def _stamp(path: Path) -> object:
    """Changes with the file's text. It also does when the kubelet swaps a ConfigMap for the sake of another key."""
    try:
        return path.resolve(), path.read_bytes()
    except (OSError, RuntimeError) as error:
        return str(error)
