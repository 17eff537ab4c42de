---
# An empty document comes first.
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed-first}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed-second}}
---
apiVersion: v1
kind: ConfigMapList
items: null
