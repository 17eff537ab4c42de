apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: injector, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/cold-start.git", targetRevision: main, path: platform/injector}
  destination: {name: in-cluster, namespace: injector}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
