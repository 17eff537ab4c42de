apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: blog}
spec:
  secretName: blog-tls
  dnsNames: [blog.example.com]
  privateKey: {algorithm: ECDSA}
  issuerRef: {kind: ClusterIssuer, name: self-signed}
