"""crd-steward: an Argo CD plugin that orders operators and gives every CRD one owner."""

__version__ = "0.2.0"
