{{- /* A chart cannot change another release's Deployment, so it publishes the change for you to apply. */}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crd-steward.metadata" (list . "sidecar") | nindent 2 }}
data:
  argo-cd-values: |
    {{- include "crd-steward.argoCDValues" . | nindent 4 }}
  argocd-cm-patch: |
    {{- include "crd-steward.argoCDSettingsPatch" . | nindent 4 }}
  repo-server-patch: |
    {{- include "crd-steward.repoServerPatch" . | nindent 4 }}
  server-patch: |
    {{- include "crd-steward.serverPatch" . | nindent 4 }}
