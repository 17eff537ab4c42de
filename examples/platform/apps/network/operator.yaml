# Like Calico's, this operator is the pod network, and creates its own CRDs once it runs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: network-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: network-operator
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, update]
  - apiGroups: [network.example.com]
    resources: [fabrics, fabrics/status]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: network-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: network-operator
subjects:
  - kind: ServiceAccount
    name: network-operator
    namespace: network
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: network-operator
spec:
  selector:
    matchLabels: {app: network-operator}
  template:
    metadata:
      labels: {app: network-operator}
    spec:
      serviceAccountName: network-operator
      hostNetwork: true
      tolerations:
        - operator: Exists
      containers:
        - name: operator
          image: registry.example.com/network-operator:1.4.0
