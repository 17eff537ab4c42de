{{- /* This is no object. It lets `helm template` write the values file before anything is installed. */}}
{{- if .Values.showArgoCdValues }}
{{ include "crd-steward.argoCDValues" . }}
{{- end }}
