"""Turns a path, a stream, the sidecar's environment or an Application into documents, as Argo CD would."""
