apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: address-pools, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/cold-start.git", targetRevision: main, path: platform/address-pools}
  destination: {name: in-cluster, namespace: metallb-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
