apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-probe
  annotations:
    helm.sh/hook: test
