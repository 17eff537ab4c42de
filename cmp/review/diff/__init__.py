"""The differences between two copies of a CRD, each put down to one rule."""
