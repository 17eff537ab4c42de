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
        - name: crd-steward
          image: registry.example.com/crd-steward:0.2.0
          imagePullPolicy: IfNotPresent
          command: [/var/run/argocd/argocd-cmp-server]
          envFrom:
            - configMapRef:
                name: crd-steward-settings
          env:
            - name: CMP_POLICY
              value: /etc/crd-steward/policy/policy.yaml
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
            - name: var-files
              mountPath: /var/run/argocd
            - name: plugins
              mountPath: /home/argocd/cmp-server/plugins
            - name: crd-steward-plugin
              mountPath: /home/argocd/cmp-server/config
              readOnly: true
            - name: crd-steward-tmp
              mountPath: /tmp
            - name: crd-steward-policy
              mountPath: /etc/crd-steward/policy
              readOnly: true
      volumes:
        - name: crd-steward-plugin
          configMap:
            name: crd-steward-plugin
        - name: crd-steward-tmp
          emptyDir: {}
        - name: crd-steward-policy
          configMap:
            name: crd-steward-policy
