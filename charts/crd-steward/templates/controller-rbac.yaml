{{- if include "crd-steward.hasController" . }}
{{- $controller := .Values.controller | default dict }}
{{- $name := printf "crd-steward-controller-%s" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "crd-steward.metadata" (list . "controller") | nindent 2 }}
  {{- with $controller.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "crd-steward.metadata" (list . "controller") | nindent 2 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [list, watch{{ if dig "orderDeletions" true $controller }}, get, patch{{ end }}]
  # argocd-cm and the cluster Secrets.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "crd-steward.metadata" (list . "controller") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: crd-steward-controller}
subjects:
  - {kind: ServiceAccount, name: crd-steward-controller, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "crd-steward.labels" . | nindent 4 }}
rules:
  # The admission policy narrows these two to an operation's results and to gates.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Whether kinds are served and their webhooks answer.
  - apiGroups: [apiextensions.k8s.io, apiregistration.k8s.io, admissionregistration.k8s.io]
    resources: [customresourcedefinitions, apiservices, mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services/proxy]
    verbs: [get]
  # The objects that a wave or a gate waits for. Those of Kubernetes' core group are listed, to leave out Secrets.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods, serviceaccounts, services]
    verbs: [get, list, watch]
  {{- with dig "readGroups" (list "*") $controller }}
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "crd-steward.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: crd-steward-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
