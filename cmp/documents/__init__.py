"""Manifests as bytes that are parsed only where a rule reads them, and edited only where a patch points."""
