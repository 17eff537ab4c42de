"""Every app of a Git repository: finds them, renders them, and lists the CRDs of each cluster."""
