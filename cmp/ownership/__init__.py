"""Which CRDs and Namespaces an app applies, and how each is protected or let go."""
