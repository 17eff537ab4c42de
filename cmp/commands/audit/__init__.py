"""Ownership over a whole repository: find every app, render it, judge each cluster, and report."""
