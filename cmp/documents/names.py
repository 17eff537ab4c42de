"""Names for the objects that the plugin adds."""

import re

# The limit of a label's value, which a Job's name becomes, and of a container's name.
_LONGEST = 63


def object_name(*parts: str) -> str:
    """A DNS label. One that is cut short ends in a digest of the whole, so that different names stay different."""
    whole = "-".join(filter(None, parts))
    name = re.sub(r"[^a-z0-9]+", "-", whole.lower()).strip("-")
    if len(name) <= _LONGEST:
        return name
    import zlib

    return f"{name[: _LONGEST - 9].rstrip('-')}-{zlib.crc32(whole.encode(errors='replace')):08x}"
