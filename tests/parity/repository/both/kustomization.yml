configMapGenerator:
  - name: from-kustomize
