apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: monitoring-crds
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: apps/monitoring-crds
  destination:
    name: in-cluster
    namespace: monitoring
  syncPolicy:
    syncOptions: [CreateNamespace=true]
    retry: {limit: 5}
