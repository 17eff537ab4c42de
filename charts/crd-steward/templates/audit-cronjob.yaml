{{- define "crd-steward.auditContainer" -}}
{{ include "crd-steward.image" . }}
resources:
  {{- toYaml .Values.audit.resources | nindent 2 }}
securityContext:
  {{- toYaml .Values.sidecar.securityContext | nindent 2 }}
volumeMounts:
  - name: repository
    mountPath: /repository
  {{- include "crd-steward.volumeMounts" . | nindent 2 }}
  {{- if .Values.audit.repository.netrcSecret }}
  - name: netrc
    mountPath: /tmp/.netrc
    subPath: .netrc
    readOnly: true
  {{- end }}
{{- end }}

{{- if .Values.audit.enabled }}
{{- $audit := .Values.audit }}
{{- /* Git distrusts a checkout whose directory is another user's, as the root of a volume is. */}}
{{- $checkout := empty $audit.repository.url | ternary "/repository" "/repository/checkout" }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "crd-steward.metadata" (list . "audit") | nindent 2 }}
spec:
  schedule: {{ $audit.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A failure usually means findings, which a second run would only repeat.
      backoffLimit: 0
      activeDeadlineSeconds: {{ int $audit.deadlineSeconds }}
      template:
        metadata:
          labels:
            {{- include "crd-steward.labels" . | nindent 12 }}
            app.kubernetes.io/component: audit
        spec:
          serviceAccountName: crd-steward-audit
          restartPolicy: Never
          {{- if .Values.imagePullSecrets }}
          {{- include "crd-steward.imagePullSecrets" . | nindent 10 }}
          {{- end }}
          {{- with $audit.nodeSelector }}
          nodeSelector: {{ toJson . }}
          {{- end }}
          {{- with $audit.tolerations }}
          tolerations: {{ toJson . }}
          {{- end }}
          {{- if $audit.repository.url }}
          initContainers:
            - name: clone
              command:
                - git
                - clone
                - --depth=1
                {{- with $audit.repository.revision }}
                - {{ printf "--branch=%s" . | quote }}
                {{- end }}
                - --
                - {{ $audit.repository.url | quote }}
                - {{ $checkout }}
              {{- include "crd-steward.auditContainer" . | nindent 14 }}
          {{- end }}
          containers:
            - name: audit
              command:
                - crd-steward
                - audit
                - {{ $checkout }}
                - --live
                - --allow-incomplete
                - --format=json
                - {{ $audit.helmSecrets | ternary "--helm-secrets" "--no-helm-secrets" }}
                {{- with $audit.publish.url }}
                - {{ printf "--publish=%s" . | quote }}
                {{- end }}
                {{- range $audit.extraArgs }}
                - {{ . | quote }}
                {{- end }}
              envFrom:
                - configMapRef:
                    name: crd-steward-settings
              env:
                {{- include "crd-steward.env" . | nindent 16 }}
                # The sidecar's limit is for one render.
                - name: CMP_TIMEOUT
                  value: {{ int $audit.deadlineSeconds | quote }}
                {{- with $audit.publish.tokenSecret }}
                - name: CMP_PUBLISH_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: {{ . | quote }}
                      key: token
                {{- end }}
              {{- include "crd-steward.auditContainer" . | nindent 14 }}
          volumes:
            - name: repository
              emptyDir: {}
            {{- include "crd-steward.volumes" . | nindent 12 }}
            {{- with $audit.repository.netrcSecret }}
            - name: netrc
              secret:
                secretName: {{ . | quote }}
            {{- end }}
{{- end }}
