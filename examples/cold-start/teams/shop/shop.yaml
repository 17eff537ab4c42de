apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop, example.com/inject: "true"}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: gcr.io/distroless/python3-debian13:nonroot
          command: [python3, -c, import signal; signal.pause()]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: shop}
spec:
  secretName: shop-tls
  dnsNames: [shop.example.com]
  privateKey: {algorithm: ECDSA}
  issuerRef: {kind: ClusterIssuer, name: self-signed}
---
apiVersion: queues.example.com/v1
kind: Queue
metadata: {name: checkouts}
spec: {partitions: 3}
