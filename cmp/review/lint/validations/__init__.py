"""Compiles `x-kubernetes-validations` as the API server does: each rule's syntax, its types and its cost."""
