apiVersion: v2
name: crd-steward
description: crd-steward's controller, and the configuration of its proxy and plugin for Argo CD, with an optional audit
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
keywords: [argocd, crd, gitops]
annotations:
  licenses: Apache-2.0
