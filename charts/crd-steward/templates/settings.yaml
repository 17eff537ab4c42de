apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crd-steward.metadata" (list . "settings") | nindent 2 }}
data:
  {{- with .Values.settings }}
  CMP_ALLOWED_URLS: {{ join "," .allowedURLs | quote }}
  CMP_ARGOCD_NAMESPACE: {{ $.Release.Namespace | quote }}
  CMP_CACHE_DIR: /tmp/crd-steward-cache
  CMP_CACHE_SIZE: {{ .cacheSize | quote }}
  CMP_CONTROLLER: {{ include "crd-steward.hasController" $ | default "false" | quote }}
  CMP_KUSTOMIZE_BUILD_OPTIONS: {{ .kustomizeBuildOptions | default "" | quote }}
  CMP_PLAIN_HTTP_REGISTRIES: {{ join "," .plainHTTPRegistries | quote }}
  CMP_TIMEOUT: {{ .timeoutSeconds | int | quote }}
  {{- end }}
