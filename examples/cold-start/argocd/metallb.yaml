apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: metallb, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/cold-start.git", targetRevision: main, path: platform/metallb}
  destination: {name: in-cluster, namespace: metallb-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
