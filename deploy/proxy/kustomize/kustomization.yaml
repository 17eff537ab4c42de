# All that the proxy needs, with no chart. List this folder under `components`, beside Argo CD's manifests, and add:
#
#   images:
#     - name: registry.example.com/crd-steward
#       newName: YOUR_REGISTRY/crd-steward
#   patches:
#     - patch: |
#         apiVersion: v1
#         kind: ConfigMap
#         metadata: {name: crd-steward-policy}
#         data:
#           policy.yaml: |
#             version: 1
#             proxy: {apps: ["*"], mode: rewrite}
#
# Without that patch it only observes. A generator cannot replace the policy, as it runs before the component.
# It patches the objects of install.yaml. If Argo CD comes from `helmCharts`, give that ../argo-cd-values.yaml instead.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - controller.yaml
  - network.yaml
configMapGenerator:
  # With a hash in its name, each change of policy would restart the repo server.
  - name: crd-steward-policy
    files: [policy.yaml]
    options: {disableNameSuffixHash: true}
  - name: crd-steward-settings
    literals: [CMP_CACHE_DIR=/tmp/crd-steward-cache]
    options: {disableNameSuffixHash: true}
patches:
  - path: argocd-cm-patch.yaml
  - path: repo-server-patch.yaml
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: argocd-cmd-params-cm
      data:
        repo.server: crd-steward-proxy:8091
  # These read repo.server only as they start. The annotation restarts them, now and when the component is removed.
  - target:
      kind: Deployment|StatefulSet
      name: argocd-(application-controller|applicationset-controller|server)
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: any
      spec:
        template:
          metadata:
            annotations:
              crd-steward/repo-server: crd-steward-proxy:8091
# The controller takes argocd-k8s-auth from the image that Argo CD runs.
replacements:
  - source: {kind: Deployment, name: argocd-repo-server, fieldPath: "spec.template.spec.containers.[name=argocd-repo-server].image"}
    targets:
      - select: {kind: Deployment, name: crd-steward-controller}
        fieldPaths: [spec.template.spec.initContainers.0.image]
