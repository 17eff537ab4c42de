apiVersion: v1
kind: Namespace
metadata:
  name: shared
  annotations:
    argocd.argoproj.io/hook: Skip
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.toys.test
  annotations:
    argocd.argoproj.io/hook: Skip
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
    argocd.argoproj.io/sync-wave: "-2"
  labels:
    tier: web
data:
  colour: blue
  before: red
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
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
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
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
  annotations:
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
---
apiVersion: tools.test/v1
kind: Gadget
metadata:
  name: first
  annotations:
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tills.shop.test
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
    crd-steward/owner: shop
    argocd.argoproj.io/sync-wave: "-1000"
spec:
  group: shop.test
  scope: Cluster
  names:
    kind: Till
    plural: tills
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
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crd-steward-shop-gate
  namespace: shop
  labels:
    app.kubernetes.io/managed-by: crd-steward
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crd-steward-shop-gate
  labels:
    app.kubernetes.io/managed-by: crd-steward
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
rules:
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  resourceNames:
  - gadgets.tools.test
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crd-steward-shop-gate
  labels:
    app.kubernetes.io/managed-by: crd-steward
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crd-steward-shop-gate
subjects:
- kind: ServiceAccount
  name: crd-steward-shop-gate
  namespace: shop
---
apiVersion: batch/v1
kind: Job
metadata:
  name: crd-steward-shop-gate
  namespace: shop
  labels:
    app.kubernetes.io/managed-by: crd-steward
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation,HookSucceeded
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 243
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: crd-steward
        sidecar.istio.io/inject: "false"
        kuma.io/sidecar-injection: disabled
      annotations:
        linkerd.io/inject: disabled
        consul.hashicorp.com/connect-inject: "false"
    spec:
      restartPolicy: Never
      serviceAccountName: crd-steward-shop-gate
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
      - name: gadgets-tools-test
        image: registry.example.com/kubectl:v1.34.0
        command:
        - kubectl
        - wait
        - --for=create
        - -v=6
        - --timeout=123s
        - customresourcedefinition/gadgets.tools.test
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            cpu: 500m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      containers:
      - name: established
        image: registry.example.com/kubectl:v1.34.0
        command:
        - kubectl
        - wait
        - --for=condition=Established
        - --timeout=123s
        - customresourcedefinition/gadgets.tools.test
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            cpu: 500m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-report
  namespace: reports
  labels:
    app.kubernetes.io/managed-by: crd-steward
data:
  app: shop
  kept: |
    tills.shop.test (owner: shop, kiosk)
  skipped: |
    widgets.toys.test (owner: platform)
  required: |
    gadgets.tools.test (owner: shop)
  waves: |
    -1000: 1 in crds
    -2: 3 in bootstrap
    -1: 1 in bootstrap
    -1: 4 in gate
    0: 3 in main
  edits: "9"
  findings: |
    info namespace-still-tracked: Namespace/shared: It is owned by terraform, outside Argo CD. If this app ever applied it, deleting the app or the manifest still deletes it. Run `cmp handover Namespace/shared`, then waive this finding. Waived: It was handed over.
