"""Measures crd-steward beside the tools that it stands next to. Run it with scripts/benchmark."""
