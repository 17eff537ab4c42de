apiVersion: v1
kind: Namespace
metadata:
  name: shared
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.toys.test
spec:
  group: toys.test
  scope: Cluster
  names:
    kind: Widget
    plural: widgets
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size:
                type: string
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    note: patched
  labels:
    tier: web
data:
  colour: red
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  selector:
    matchLabels:
      app: operator
  template:
    metadata:
      labels:
        app: operator
    spec:
      serviceAccountName: operator
      containers:
      - name: main
        image: registry.example.com/operator:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: warmer
spec:
  selector:
    matchLabels:
      app: warmer
  template:
    metadata:
      labels:
        app: warmer
    spec:
      serviceAccountName: warmer
      containers:
      - name: main
        image: registry.example.com/warmer:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      serviceAccountName: web
      containers:
      - name: main
        image: registry.example.com/web:1
---
apiVersion: toys.test/v1
kind: Widget
metadata:
  name: first
---
apiVersion: tools.test/v1
kind: Gadget
metadata:
  name: first
