"""API conventions for people who write CRDs."""
