apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  namespace: {{ .Release.Namespace | quote }}
  kubeVersion: {{ .Capabilities.KubeVersion.Version | quote }}
  monitoring: {{ .Capabilities.APIVersions.Has "monitoring.example.com/v1" | quote }}
  mesh: {{ .Capabilities.APIVersions.Has "mesh.example.com/v1/Route" | quote }}
  values: {{ toJson .Values | quote }}
