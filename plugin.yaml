apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: crd-steward
spec:
  generate:
    command: [crd-steward, render]
  parameters:
    dynamic:
      command: [crd-steward, parameters]
