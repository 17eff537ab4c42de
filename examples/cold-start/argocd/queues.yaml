apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: queues, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/cold-start.git", targetRevision: main, path: platform/queues}
  destination: {name: in-cluster, namespace: queues}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
