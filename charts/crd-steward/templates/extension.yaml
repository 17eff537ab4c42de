{{- if include "crd-steward.hasExtension" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crd-steward.metadata" (list . "extension") | nindent 2 }}
data:
  extension-crd-steward.js: {{ .Files.Get "files/extension.js" | toJson }}
{{- end }}
