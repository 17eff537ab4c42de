"""Where the CRDs and custom resources of a review come from. The rest of the package does no I/O."""
