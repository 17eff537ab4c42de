"""`cmp migrate-storage`: stores a CRD's objects in one version, so that the others can go."""
