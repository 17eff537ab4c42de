{{/* The proxy's container. It takes its TLS files and the repo server's settings from where the repo server does. */}}

{{- define "crd-steward.proxy" -}}
- name: crd-steward-proxy
  {{- include "crd-steward.image" . | nindent 2 }}
  args: [proxy, "--listen=:8091", "--upstream=127.0.0.1:8081", "--metrics=:8094"]
  ports:
    - {name: steward-proxy, containerPort: 8091}
    - {name: steward-metrics, containerPort: 8094}
  envFrom:
    - configMapRef:
        name: crd-steward-settings
  env:
    - name: CMP_POLICY
      value: /etc/crd-steward/policy/policy.yaml
    - name: CMP_ARGOCD_NAMESPACE
      valueFrom:
        fieldRef: {fieldPath: metadata.namespace}
    - name: ARGOCD_REPO_SERVER_DISABLE_TLS
      valueFrom:
        configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.disable.tls, optional: true}
    - name: ARGOCD_GIT_MODULES_ENABLED
      valueFrom:
        configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.enable.git.submodule, optional: true}
    - name: ARGOCD_GRPC_MAX_SIZE_MB
      valueFrom:
        configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.grpc.max.size, optional: true}
    {{- with .Values.sidecar.extraEnv }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  livenessProbe:
    httpGet: {path: /healthz, port: steward-metrics}
    initialDelaySeconds: 30
    periodSeconds: 30
    timeoutSeconds: 10
  readinessProbe:
    httpGet: {path: /readyz, port: steward-metrics}
    periodSeconds: 3
    timeoutSeconds: 10
  resources:
    {{- toYaml .Values.proxy.resources | nindent 4 }}
  securityContext:
    {{- toYaml .Values.sidecar.securityContext | nindent 4 }}
  volumeMounts:
    - {name: argocd-repo-server-tls, mountPath: /app/config/reposerver/tls, readOnly: true}
    - {name: crd-steward-mtls, mountPath: /app/config/reposerver/mtls, readOnly: true}
    - {name: crd-steward-policy, mountPath: /etc/crd-steward/policy, readOnly: true}
    - {name: crd-steward-proxy-tmp, mountPath: /tmp}
    {{- with .Values.sidecar.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* The repo server's own volume of that Secret lacks the client's certificate. */}}
{{- define "crd-steward.proxyVolumes" -}}
- name: crd-steward-mtls
  secret: {secretName: argocd-repo-server-mtls, optional: true}
- name: crd-steward-proxy-tmp
  emptyDir: {}
{{- end }}
