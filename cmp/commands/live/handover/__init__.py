"""Moving a live CRD or Namespace to a new owner, in steps of which none can lose it."""
