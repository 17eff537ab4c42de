"""What a CRD upgrade does to the custom resources that exist."""
