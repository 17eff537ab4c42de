# Written by scripts/deploy.py, from the chart.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: crd-steward-proxy
  labels:
    app.kubernetes.io/name: crd-steward
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: argocd-repo-server
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values:
                  - argocd-server
                  - argocd-application-controller
                  - argocd-notifications-controller
                  - argocd-applicationset-controller
      ports: [{port: 8081}, {port: 8091}]
    - from:
        - namespaceSelector: {}
      ports: [{port: 8084}, {port: 8094}]
---
apiVersion: v1
kind: Service
metadata:
  name: crd-steward-proxy
  labels:
    app.kubernetes.io/name: crd-steward
spec:
  selector:
    app.kubernetes.io/name: argocd-repo-server
  # By name, so that in a rollout no call goes to a pod that has no proxy.
  ports:
    - {name: tcp-proxy, port: 8091, targetPort: steward-proxy}
    - {name: http-metrics, port: 8094, targetPort: steward-metrics}
