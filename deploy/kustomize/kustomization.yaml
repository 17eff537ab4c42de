# Attaches the plugin, and adds the controller and the health checks. The plugin's ConfigMaps come from the crd-steward
# chart: install that with controller.enabled=false. List this folder under `components`, beside Argo CD's manifests,
# and name your image:
#
#   images:
#     - name: registry.example.com/crd-steward
#       newName: YOUR_REGISTRY/crd-steward
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - controller.yaml
patches:
  - path: argocd-cm-patch.yaml
  - path: repo-server-patch.yaml
  # The chart does not know that a controller runs.
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: argocd-repo-server
      spec:
        template:
          spec:
            containers:
              - name: argocd-repo-server
              - name: crd-steward
                env:
                  - {name: CMP_CONTROLLER, value: "true"}
# The controller takes argocd-k8s-auth from the image that Argo CD runs.
replacements:
  - source: {kind: Deployment, name: argocd-repo-server, fieldPath: "spec.template.spec.containers.[name=argocd-repo-server].image"}
    targets:
      - select: {kind: Deployment, name: crd-steward-controller}
        fieldPaths: [spec.template.spec.initContainers.0.image]
