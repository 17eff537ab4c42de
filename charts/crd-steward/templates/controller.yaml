{{- if include "crd-steward.hasController" . }}
{{- $controller := .Values.controller | default dict }}
{{- $repoServer := include "crd-steward.repoServerPod" . | fromYaml }}
{{- $argoCdImage := $controller.argoCdImage | default (include "crd-steward.repoServerImage" .) }}
{{- $pullSecrets := $repoServer.imagePullSecrets | default list }}
{{- range .Values.imagePullSecrets }}
{{- $pullSecrets = append $pullSecrets (dict "name" .) | uniq }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crd-steward.metadata" (list . "controller") | nindent 2 }}
spec:
  replicas: {{ dig "replicas" 1 $controller }}
  selector:
    matchLabels:
      app.kubernetes.io/name: crd-steward
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: crd-steward
        app.kubernetes.io/component: controller
        {{- with $controller.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: crd-steward-controller
      {{- with $pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $argoCdImage }}
      # Cluster Secrets for EKS, GKE and AKS name argocd-k8s-auth, which is Argo CD's own program under that name.
      initContainers:
        - name: argocd-k8s-auth
          image: {{ . }}
          imagePullPolicy: IfNotPresent
          command: [cp, /usr/local/bin/argocd, /tools/argocd-k8s-auth]
          resources:
            {{- include "crd-steward.controllerResources" $ | nindent 12 }}
          securityContext:
            {{- toYaml $.Values.sidecar.securityContext | nindent 12 }}
          volumeMounts:
            - {name: tools, mountPath: /tools}
      {{- end }}
      containers:
        - name: controller
          {{- include "crd-steward.image" . | nindent 10 }}
          args: [controller, "--metrics=:8095"{{ if not (dig "orderDeletions" true $controller) }}, --no-order-deletions{{ end }}]
          ports:
            - {name: metrics, containerPort: 8095}
          env:
            - name: PATH
              value: /usr/local/bin:/usr/bin:/bin:/tools
            - name: CMP_ARGOCD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: ARGOCD_APPLICATION_NAMESPACES
              valueFrom:
                configMapKeyRef: {name: argocd-cmd-params-cm, key: application.namespaces, optional: true}
            {{- with $controller.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            {{- include "crd-steward.controllerResources" . | nindent 12 }}
          securityContext:
            {{- toYaml .Values.sidecar.securityContext | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: tools, mountPath: /tools, readOnly: true}
            {{- with $controller.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tools, emptyDir: {}}
        {{- with $controller.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      # By default it may run wherever the repo server may.
      nodeSelector: {{ $controller.nodeSelector | default $repoServer.nodeSelector | default (dict "kubernetes.io/os" "linux") | toJson }}
      tolerations: {{ $controller.tolerations | default $repoServer.tolerations | default list | toJson }}
{{- end }}
