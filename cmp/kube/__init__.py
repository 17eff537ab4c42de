"""What Kubernetes objects mean, whether they were rendered, read from a cluster or given as JSON."""
