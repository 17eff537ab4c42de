{{- $policy := .Values.policy | default dict }}
{{- if kindIs "map" $policy }}
{{- $defaults := dict "version" 1 }}
{{- if include "crd-steward.needsWakeUps" . }}
{{- $_ := set $defaults "apps" (dict "*" (dict "order" (dict "wakeUps" true))) }}
{{- end }}
{{- $policy = mergeOverwrite $defaults $policy | toYaml | printf "%s\n" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crd-steward.metadata" (list . "policy") | nindent 2 }}
data:
  {{- dict "policy.yaml" $policy | toYaml | nindent 2 }}
