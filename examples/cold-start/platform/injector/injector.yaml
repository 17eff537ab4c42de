# It labels the pods that ask for it. It fails open, so a pod that comes too early is left as it is.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: injector
  annotations: {cert-manager.io/inject-ca-from: injector/injector}
webhooks:
  - name: injector.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {service: {name: injector, namespace: injector}}
    objectSelector: {matchLabels: {example.com/inject: "true"}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: injector}
spec:
  secretName: injector-tls
  dnsNames: [injector.injector.svc]
  privateKey: {algorithm: ECDSA}
  issuerRef: {kind: ClusterIssuer, name: self-signed}
---
apiVersion: v1
kind: Service
metadata: {name: injector}
spec:
  selector: {app: injector}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: injector}
spec:
  selector: {matchLabels: {app: injector}}
  template:
    metadata: {labels: {app: injector}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: tls, secret: {secretName: injector-tls}}]
      containers:
        - name: main
          image: gcr.io/distroless/python3-debian13:nonroot
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          volumeMounts: [{name: tls, mountPath: /tls}]
          readinessProbe: {tcpSocket: {port: 9443}, periodSeconds: 1}
          command:
            - python3
            - -c
            - |
              import base64, http.server, json, os, ssl

              class Injector(http.server.BaseHTTPRequestHandler):
                  def do_POST(self):
                      review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                      patch = json.dumps([{"op": "add", "path": "/metadata/labels/injected", "value": "true"}])
                      review["response"] = {
                          "uid": review.pop("request")["uid"],
                          "allowed": True,
                          "patchType": "JSONPatch",
                          "patch": base64.b64encode(patch.encode()).decode(),
                      }
                      self.send_response(200)
                      self.send_header("Content-Length", str(len(body := json.dumps(review).encode())))
                      self.end_headers()
                      self.wfile.write(body)

              tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
              tls.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
              server = http.server.ThreadingHTTPServer((os.environ["POD_IP"], 9443), Injector)
              server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
              server.serve_forever()
