"""The log of the proxy and of the controller. It is never given a request, a manifest or a credential."""

import contextlib
import datetime
import json
import sys
from typing import Literal


def log(level: Literal["info", "warning", "error"], message: str, **fields: object) -> None:
    """Write one line of JSON, with the keys that Argo CD's own logs have."""
    time = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    with contextlib.suppress(OSError):
        sys.stderr.write(json.dumps({"time": time, "level": level, "msg": message, **fields}) + "\n")
