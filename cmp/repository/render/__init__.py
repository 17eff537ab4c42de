"""Renders apps on every core, and remembers the results for as long as their inputs stay the same."""
