"""Where the CRDs and custom resources of a review come from."""
