{{- $plugin := .Files.Get "files/plugin.yaml" | fromYaml }}
{{- $_ := mergeOverwrite $plugin.spec .Values.plugin }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crd-steward.metadata" (list . "plugin") | nindent 2 }}
data:
  plugin.yaml: |
    {{- toYaml $plugin | nindent 4 }}
