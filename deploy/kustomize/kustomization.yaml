# Attaches the sidecar. List this folder under `components`, beside Argo CD's manifests, and name your image:
#
#   images:
#     - name: registry.example.com/crd-steward
#       newName: YOUR_REGISTRY/crd-steward
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: repo-server-patch.yaml
