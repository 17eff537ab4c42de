"""Everything that touches the outside: files, programs, HTTP, Git and the cluster, each behind one module."""
