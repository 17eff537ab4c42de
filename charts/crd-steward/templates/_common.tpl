{{/*
What the sidecar and the audit share. Objects have fixed names, because the repo server, which another release owns,
refers to them; a namespace holds one Argo CD and so one release of this chart.
*/}}

{{/* The managed-by value "crd-steward" is reserved for objects that the plugin adds to a render. */}}
{{- define "crd-steward.labels" -}}
app.kubernetes.io/name: crd-steward
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "crd-steward.metadata" -}}
{{- $root := index . 0 -}}
name: crd-steward-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "crd-steward.labels" $root | nindent 2 }}
{{- end }}

{{/* Not empty if `sidecars` has the name. `helm upgrade --reuse-values` from a chart without that value leaves it unset. */}}
{{- define "crd-steward.has" -}}
{{- if has (index . 1) ((index . 0).Values.sidecars | default (list "plugin")) }}true{{ end }}
{{- end }}

{{- define "crd-steward.image" -}}
{{- with .Values.image -}}
image: {{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- end }}

{{- define "crd-steward.imagePullSecrets" -}}
imagePullSecrets:
  {{- range .Values.imagePullSecrets }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}

{{- define "crd-steward.env" -}}
- name: CMP_POLICY
  value: /etc/crd-steward/policy/policy.yaml
{{- if .Values.helmCredentials.repositoriesSecret }}
- name: HELM_REPOSITORY_CONFIG
  value: /etc/crd-steward/repositories/repositories.yaml
{{- end }}
{{- if .Values.helmCredentials.registrySecret }}
- name: HELM_REGISTRY_CONFIG
  value: /etc/crd-steward/registry/.dockerconfigjson
{{- end }}
{{- end }}

{{/* The policy is mounted as a directory, because a subPath mount never sees an update. */}}
{{- define "crd-steward.volumeMounts" -}}
- name: crd-steward-tmp
  mountPath: /tmp
- name: crd-steward-policy
  mountPath: /etc/crd-steward/policy
  readOnly: true
{{- if .Values.helmCredentials.repositoriesSecret }}
- name: crd-steward-repositories
  mountPath: /etc/crd-steward/repositories
  readOnly: true
{{- end }}
{{- if .Values.helmCredentials.registrySecret }}
- name: crd-steward-registry
  mountPath: /etc/crd-steward/registry
  readOnly: true
{{- end }}
{{- end }}

{{- define "crd-steward.policyVolume" -}}
- name: crd-steward-policy
  configMap:
    name: crd-steward-policy
{{- end }}

{{- define "crd-steward.volumes" -}}
- name: crd-steward-tmp
  emptyDir: {}
{{ include "crd-steward.policyVolume" . }}
{{- with .Values.helmCredentials.repositoriesSecret }}
- name: crd-steward-repositories
  secret:
    secretName: {{ . | quote }}
{{- end }}
{{- with .Values.helmCredentials.registrySecret }}
- name: crd-steward-registry
  secret:
    secretName: {{ . | quote }}
{{- end }}
{{- end }}

{{/* Not empty unless the controller is switched off. With --reuse-values from an older chart, its values are unset. */}}
{{- define "crd-steward.hasController" -}}
{{- if dig "enabled" true (.Values.controller | default dict) }}true{{ end }}
{{- end }}

{{- define "crd-steward.hasExtension" -}}
{{- if dig "enabled" true (.Values.extension | default dict) }}true{{ end }}
{{- end }}

{{- define "crd-steward.controllerResources" -}}
{{- dig "resources" (dict "requests" (dict "cpu" "50m" "memory" "128Mi")) (.Values.controller | default dict) | toYaml }}
{{- end }}

{{/* The pod of the running repo server, which `helm template` cannot see. */}}
{{- define "crd-steward.repoServerPod" -}}
{{- $name := printf "%s-repo-server" (dig "argoCdName" "argocd" (.Values.proxy | default dict)) }}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items }}
{{- if eq (dig "metadata" "labels" "app.kubernetes.io/name" .metadata.name .) $name }}
{{- toYaml .spec.template.spec }}
{{- end }}
{{- end }}
{{- end }}

{{- define "crd-steward.repoServerImage" -}}
{{- with (include "crd-steward.repoServerPod" . | fromYaml).containers }}{{ (first .).image }}{{ end }}
{{- end }}

{{/* The keys for argocd-cm. Where the release of Argo CD is not known, they suit any from 3.0 on. */}}
{{- define "crd-steward.healthChecks" -}}
{{- $tag := include "crd-steward.repoServerImage" . | splitList "@" | first | splitList ":" | last }}
{{- $version := .Values.argoCdVersion | default $tag | regexFind "^v?[0-9]+[.][0-9]+" }}
{{- $gate := .Files.Get "files/gate-health.lua" }}
{{- if and $version (semverCompare ">=3.6" $version) }}
{{- $gate = replace "local other = {status = \"Healthy\"}" "local other = nil" $gate }}
{{- end -}}
resource.customizations.health.ConfigMap: |
  {{- $gate | trim | nindent 2 }}
{{- if or (not $version) (semverCompare ">=3.0 <3.5" $version) }}
resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition: |
  {{- .Files.Get "files/crd-health.lua" | trim | nindent 2 }}
{{- end }}
{{- end }}
