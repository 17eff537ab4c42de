apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: network
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: apps/network
  destination:
    name: in-cluster
    namespace: network
  syncPolicy:
    syncOptions: [CreateNamespace=true]
    retry: {limit: 5}
