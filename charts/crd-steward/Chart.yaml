apiVersion: v2
name: crd-steward
description: The policy, configuration and sidecar of the crd-steward plugin for Argo CD, with an optional audit
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [argocd, crd, gitops]
annotations:
  licenses: Apache-2.0
