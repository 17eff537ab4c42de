# The page and the tab for Argo CD's UI. List this folder under `components`, beside Argo CD's manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - extension.yaml
patches:
  - path: server-patch.yaml
