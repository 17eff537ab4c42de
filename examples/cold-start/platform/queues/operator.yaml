# An operator that ships no CRD: it creates that of Queue once it runs.
apiVersion: v1
kind: ServiceAccount
metadata: {name: queues}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: queues}
rules:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create]}
  - {apiGroups: [queues.example.com], resources: [queues, queues/status], verbs: [get, list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: queues}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: queues}
subjects: [{kind: ServiceAccount, name: queues, namespace: queues}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queues}
spec:
  selector: {matchLabels: {app: queues}}
  template:
    metadata: {labels: {app: queues}}
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: queues
      containers:
        - name: main
          image: gcr.io/distroless/python3-debian13:nonroot
          command:
            - python3
            - -c
            - |
              import json, os, pathlib, signal, ssl, urllib.error, urllib.request

              schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
              crd = {
                  "metadata": {"name": "queues.queues.example.com"},
                  "spec": {
                      "group": "queues.example.com",
                      "scope": "Namespaced",
                      "names": {"kind": "Queue", "plural": "queues"},
                      "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
                  },
              }
              account = pathlib.Path("/var/run/secrets/kubernetes.io/serviceaccount")
              server = os.environ["KUBERNETES_SERVICE_HOST"]
              request = urllib.request.Request(
                  f"https://{server}/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                  json.dumps(crd).encode(),
                  {"Authorization": "Bearer " + (account / "token").read_text(), "Content-Type": "application/json"},
              )
              try:
                  urllib.request.urlopen(request, context=ssl.create_default_context(cafile=account / "ca.crt"))
              except urllib.error.HTTPError as error:
                  if error.code != 409:
                      raise
              signal.pause()
