"""Names the fields of a stored file, to show that later releases still have them."""

JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


def fields(value, path="") -> set[tuple[str, str]]:
    """The path and type of each field, with `[]` for any item of a list. A null may become any type."""
    found = {(path, "present")} if value is None else {(path, "present"), (path, JSON_TYPES[type(value)])}
    if isinstance(value, list):
        return found.union(*(fields(item, f"{path}[]") for item in value))
    if isinstance(value, dict):
        return found.union(*(fields(item, f"{path}.{key}".lstrip(".")) for key, item in value.items()))
    return found
