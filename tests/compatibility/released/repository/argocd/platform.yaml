apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: platform
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
    path: apps/platform
    plugin:
      name: crd-steward
  destination:
    name: in-cluster
    namespace: apps
  syncPolicy:
    retry:
      limit: 5
