# Written by scripts/deploy.py, from the chart.
# A strategic merge patch for Argo CD's own manifests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        # Naming the repo server keeps it first, and so the default of kubectl logs and exec.
        - name: argocd-repo-server
        - name: crd-steward-proxy
          image: registry.example.com/crd-steward:0.2.0
          imagePullPolicy: IfNotPresent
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
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: argocd-repo-server-tls, mountPath: /app/config/reposerver/tls, readOnly: true}
            - {name: crd-steward-mtls, mountPath: /app/config/reposerver/mtls, readOnly: true}
            - {name: crd-steward-policy, mountPath: /etc/crd-steward/policy, readOnly: true}
            - {name: crd-steward-proxy-tmp, mountPath: /tmp}
      volumes:
        - name: crd-steward-mtls
          secret: {secretName: argocd-repo-server-mtls, optional: true}
        - name: crd-steward-proxy-tmp
          emptyDir: {}
        - name: crd-steward-policy
          configMap:
            name: crd-steward-policy
