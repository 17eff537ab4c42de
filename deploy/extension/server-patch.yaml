# Written by scripts/deploy.py, from the chart.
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
          volumeMounts:
            - {name: crd-steward-extension, mountPath: /tmp/extensions/crd-steward, readOnly: true}
      volumes:
        - name: crd-steward-extension
          configMap: {name: crd-steward-extension, optional: true}
