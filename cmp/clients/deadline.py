"""How long a render may take, and how often a download is tried again within that time."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

from cmp.errors import StewardError

# Argo CD's controller gives up after 60 s, with a message that names no cause. Ours must come first.
SIDECAR_SECONDS = 50.0
LOCAL_SECONDS = 300.0
LONGEST_SECONDS = 86400.0

# The HTTP statuses after which another try may succeed.
TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
_PAUSE_SECONDS = (0.25, 0.5)

T = TypeVar("T")


class Deadline:
    """One time limit for all the steps of a render, so that several slow ones cannot add up to more than it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @classmethod
    def from_environment(cls, in_sidecar: bool = False) -> "Deadline":
        """A deadline that starts now and lasts CMP_TIMEOUT seconds."""
        text = os.environ.get("CMP_TIMEOUT", "").strip()
        if not text:
            return cls(SIDECAR_SECONDS if in_sidecar else LOCAL_SECONDS)
        number = text.removesuffix("s")
        if not number.replace(".", "", 1).isdecimal() or float(number) == 0:
            raise StewardError(f"CMP_TIMEOUT is {text!r}. Give a number of seconds above zero, such as 50")
        return cls(min(float(number), LONGEST_SECONDS))

    @property
    def left(self) -> float:
        """The seconds that are left, or 0."""
        return max(self._end - time.monotonic(), 0)

    def remaining(self, doing: str) -> float:
        """As `left`, but raises an error that names `doing` when no time is left."""
        if not (left := self.left):
            raise self.error(doing)
        return left

    def error(self, doing: str) -> StewardError:
        return StewardError(f"timed out after {self.seconds:g} s while {doing}. CMP_TIMEOUT sets the limit, in seconds")


def with_retries(action: Callable[[], T], is_transient: Callable[[Exception], bool], deadline: Deadline) -> T:
    """Call `action`, and again after a pause if it raises a transient error: three times at most, and in time."""
    for pause in _PAUSE_SECONDS:
        try:
            return action()
        except Exception as error:
            if not is_transient(error) or deadline.left <= pause:
                raise
        time.sleep(pause)
    return action()
