"""Bringing live objects under an app: what its first sync would do, and marking them without changing them."""
