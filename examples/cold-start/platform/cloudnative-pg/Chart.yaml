apiVersion: v2
name: cloudnative-pg
version: 1.0.0
dependencies:
  - name: cloudnative-pg
    version: 0.29.0
    repository: https://cloudnative-pg.github.io/charts
