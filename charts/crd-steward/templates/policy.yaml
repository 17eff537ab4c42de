{{- $policy := .Values.policy | default dict }}
{{- if kindIs "map" $policy }}
{{- $policy = mergeOverwrite (dict "version" 1) $policy | toYaml | printf "%s\n" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crd-steward.metadata" (list . "policy") | nindent 2 }}
data:
  {{- dict "policy.yaml" $policy | toYaml | nindent 2 }}
