"""The rewrite: who owns and provides each CRD, what must come first, and the edits that say so. See `pipeline`."""
