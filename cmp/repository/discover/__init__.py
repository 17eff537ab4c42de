"""Finds every app: the entry points in a repository, and all that they lead to."""
