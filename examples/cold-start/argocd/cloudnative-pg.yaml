apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: cloudnative-pg, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/cold-start.git", targetRevision: main, path: platform/cloudnative-pg}
  destination: {name: in-cluster, namespace: cnpg-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
