"""`cmp check`: says whether an Argo CD is set up right for crd-steward."""
