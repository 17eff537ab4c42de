resources: [../base]
namePrefix: overlay-
namespace: overlay
commonAnnotations:
  contact: overlay
labels:
  - pairs: {tier: overlay}
images:
  - name: registry.example.com/web
    newTag: "1.1"
replicas:
  - name: web
    count: 2
patches:
  - target: {kind: Service}
    patch: '[{"op": "replace", "path": "/spec/ports/0/port", "value": 8080}]'
