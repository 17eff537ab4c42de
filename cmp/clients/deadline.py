"""One time budget for all the steps of a render, so that several slow ones cannot add up to more than it."""

import os
import time

from cmp.errors import StewardError

# Argo CD's controller gives up after 60 s, with a message that names no cause. Ours must come first.
SIDECAR_SECONDS = 50.0
DESK_SECONDS = 300.0
LONGEST_SECONDS = 86400.0


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @classmethod
    def from_environment(cls, in_sidecar: bool = False) -> "Deadline":
        text = os.environ.get("CMP_TIMEOUT", "").strip()
        if not text:
            return cls(SIDECAR_SECONDS if in_sidecar else DESK_SECONDS)
        number = text.removesuffix("s")
        if not number.replace(".", "", 1).isdecimal() or float(number) == 0:
            raise StewardError(f"CMP_TIMEOUT is {text!r}. Give a number of seconds above zero, such as 50")
        return cls(min(float(number), LONGEST_SECONDS))

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    def remaining(self, doing: str) -> float:
        """The seconds that are left for `doing`. Raises when there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.error(doing)
        return left

    def error(self, doing: str) -> StewardError:
        return StewardError(f"timed out after {self.seconds:g} s while {doing}. CMP_TIMEOUT sets the limit, in seconds")
