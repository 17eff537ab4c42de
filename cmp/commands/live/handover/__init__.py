"""`cmp handover`: moves a live CRD or Namespace to a new owner, in steps that cannot lose it."""
