apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: games
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
    path: apps/games
    plugin:
      name: crd-steward
  destination:
    name: in-cluster
    namespace: games
  syncPolicy:
    retry:
      limit: 5
