"""The commands that ask a cluster who holds its objects: `cmp audit --live`, `cmp handover` and `cmp adopt`."""
