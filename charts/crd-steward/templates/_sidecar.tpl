{{/* The sidecars, and the two forms in which they are attached to the repo server. */}}

{{- define "crd-steward.sidecars" -}}
{{- if include "crd-steward.has" (list . "proxy") }}
{{ include "crd-steward.proxy" . }}
{{- end }}
{{- if include "crd-steward.has" (list . "plugin") }}
{{ include "crd-steward.plugin" . }}
{{- end }}
{{- end }}

{{- define "crd-steward.plugin" -}}
- name: crd-steward
  {{- include "crd-steward.image" . | nindent 2 }}
  command: [/var/run/argocd/argocd-cmp-server]
  envFrom:
    - configMapRef:
        name: crd-steward-settings
  env:
    {{- include "crd-steward.env" . | nindent 4 }}
    {{- with .Values.sidecar.extraEnv }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  resources:
    {{- toYaml .Values.sidecar.resources | nindent 4 }}
  securityContext:
    {{- toYaml .Values.sidecar.securityContext | nindent 4 }}
  volumeMounts:
    - name: var-files
      mountPath: /var/run/argocd
    - name: plugins
      mountPath: /home/argocd/cmp-server/plugins
    - name: crd-steward-plugin
      mountPath: /home/argocd/cmp-server/config
      readOnly: true
    {{- include "crd-steward.volumeMounts" . | nindent 4 }}
    {{- with .Values.sidecar.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "crd-steward.sidecarVolumes" -}}
{{- if include "crd-steward.has" (list . "proxy") }}
{{ include "crd-steward.proxyVolumes" . }}
{{- end }}
{{- if include "crd-steward.has" (list . "plugin") }}
- name: crd-steward-plugin
  configMap:
    name: crd-steward-plugin
{{ include "crd-steward.volumes" . }}
{{- else }}
{{ include "crd-steward.policyVolume" . }}
{{- end }}
{{- with .Values.sidecar.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "crd-steward.argoCDValues" -}}
# Values for the official argo-cd chart. They need the crd-steward chart, with sidecars: [{{ .Values.sidecars | default (list "plugin") | join ", " }}].
# Helm replaces lists: if your values already set one of these, add these items to it.
configs:
  cm:
    {{- include "crd-steward.healthChecks" . | nindent 4 }}
{{- if include "crd-steward.has" (list . "proxy") }}
  params:
    repo.server: crd-steward-proxy:8091
{{- end }}
repoServer:
  {{- if .Values.imagePullSecrets }}
  # For the repo server these replace global.imagePullSecrets.
  {{- include "crd-steward.imagePullSecrets" . | nindent 2 }}
  {{- end }}
  extraContainers:
    {{- include "crd-steward.sidecars" . | trim | nindent 4 }}
  volumes:
    {{- include "crd-steward.sidecarVolumes" . | trim | nindent 4 }}
{{- if include "crd-steward.hasExtension" . }}
server:
  {{- include "crd-steward.extensionMounts" . | nindent 2 }}
  {{- include "crd-steward.extensionVolumes" . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "crd-steward.extensionMounts" -}}
volumeMounts:
  - {name: crd-steward-extension, mountPath: /tmp/extensions/crd-steward, readOnly: true}
{{- end }}

{{- define "crd-steward.extensionVolumes" -}}
volumes:
  - name: crd-steward-extension
    configMap: {name: crd-steward-extension, optional: true}
{{- end }}

{{- define "crd-steward.serverPatch" -}}
# A strategic merge patch that adds crd-steward's page and tab to Argo CD's UI.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-server
spec:
  template:
    spec:
      containers:
        - name: argocd-server
          {{- include "crd-steward.extensionMounts" . | nindent 10 }}
      {{- include "crd-steward.extensionVolumes" . | nindent 6 }}
{{- end }}

{{- define "crd-steward.argoCDSettingsPatch" -}}
# A patch that adds crd-steward's health checks to Argo CD's own settings.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  {{- include "crd-steward.healthChecks" . | nindent 2 }}
{{- end }}

{{- define "crd-steward.repoServerPatch" -}}
# A strategic merge patch for Argo CD's own manifests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      {{- if .Values.imagePullSecrets }}
      {{- include "crd-steward.imagePullSecrets" . | nindent 6 }}
      {{- end }}
      containers:
        # Naming the repo server keeps it first, and so the default of kubectl logs and exec.
        - name: argocd-repo-server
        {{- include "crd-steward.sidecars" . | trim | nindent 8 }}
      volumes:
        {{- include "crd-steward.sidecarVolumes" . | trim | nindent 8 }}
{{- end }}
