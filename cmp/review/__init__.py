"""Reviews CRDs: what an upgrade breaks, which objects it hits, and where a CRD departs from the API conventions."""
