"""Bytes in, bytes out: YAML that is parsed only where it is read, and edited only where a patch points."""
