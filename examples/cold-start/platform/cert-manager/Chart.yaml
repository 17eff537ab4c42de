apiVersion: v2
name: cert-manager
version: 1.0.0
dependencies:
  - name: cert-manager
    version: v1.21.1
    repository: https://charts.jetstack.io
