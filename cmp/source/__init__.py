"""Renders a path, a stream, the sidecar's folder or an Application into resources, as Argo CD would.

`render`, `sidecar` and `application` are the ways in. Each makes a `RenderRequest` for `renderers`, which runs `helm/`,
`kustomize/` or `directory`. The result is a `Rendered`.
"""
