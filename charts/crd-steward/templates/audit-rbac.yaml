{{- if .Values.audit.enabled }}
{{- $name := printf "crd-steward-audit-%s" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "crd-steward.metadata" (list . "audit") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "crd-steward.labels" . | nindent 4 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  # Whether a conversion webhook has a backend.
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # What Argo CD tracks, and how.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm]
    verbs: [get]
  {{- with .Values.audit.countGroups }}
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [list]
  {{- end }}
  {{- if .Values.audit.helmSecrets }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "crd-steward.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: crd-steward-audit
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
