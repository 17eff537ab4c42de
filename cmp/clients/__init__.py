"""The outside world: files, programs, HTTP, Git and the cluster, each behind one module."""
