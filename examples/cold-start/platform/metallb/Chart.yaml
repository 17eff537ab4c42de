apiVersion: v2
name: metallb
version: 1.0.0
dependencies:
  - name: metallb
    version: 0.16.1
    repository: https://metallb.github.io/metallb
