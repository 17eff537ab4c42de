{{- if include "crd-steward.has" (list . "proxy") }}
{{- $argo := .Values.proxy.argoCdName }}
apiVersion: v1
kind: Service
metadata:
  {{- include "crd-steward.metadata" (list . "proxy") | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: {{ $argo }}-repo-server
  # By name, so that in a rollout no call goes to a pod that has no proxy.
  ports:
    - {name: tcp-proxy, port: 8091, targetPort: steward-proxy}
    - {name: http-metrics, port: 8094, targetPort: steward-metrics}
{{- if .Values.proxy.networkPolicy }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "crd-steward.metadata" (list . "proxy") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ $argo }}-repo-server
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values:
                  {{- range list "server" "application-controller" "notifications-controller" "applicationset-controller" }}
                  - {{ $argo }}-{{ . }}
                  {{- end }}
      ports: [{port: 8081}, {port: 8091}]
    - from:
        - namespaceSelector: {}
      ports: [{port: 8084}, {port: 8094}]
{{- end }}
{{- end }}
