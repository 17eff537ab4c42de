apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: puzzles.games.test
spec:
  group: games.test
  scope: Cluster
  names:
    kind: Puzzle
    plural: puzzles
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
apiVersion: tools.test/v1
kind: Gadget
metadata:
  name: second
