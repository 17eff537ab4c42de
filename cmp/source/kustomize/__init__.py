"""Builds kustomizations with the real kustomize, without touching the checkout."""
