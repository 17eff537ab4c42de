apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: teams, namespace: argocd}
spec:
  generators:
    - git:
        repoURL: https://git.example.com/cold-start.git
        revision: main
        directories: [{path: teams/*}]
  template:
    metadata: {name: "{{path.basename}}"}
    spec:
      project: default
      source: {repoURL: "https://git.example.com/cold-start.git", targetRevision: main, path: "{{path}}"}
      destination: {name: in-cluster, namespace: "{{path.basename}}"}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [CreateNamespace=true]
