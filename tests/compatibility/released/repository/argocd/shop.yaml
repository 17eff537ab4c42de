apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
    path: apps/shop
    plugin:
      name: crd-steward
  destination:
    name: in-cluster
    namespace: shop
  syncPolicy:
    retry:
      limit: 5
