apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: apps/shop
    directory:
      recurse: true
  destination:
    name: in-cluster
    namespace: shop
  syncPolicy:
    syncOptions: [CreateNamespace=true]
    retry: {limit: 5}
