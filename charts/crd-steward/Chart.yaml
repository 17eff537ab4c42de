apiVersion: v2
name: crd-steward
description: The policy and configuration of crd-steward's proxy and plugin for Argo CD, with an optional audit
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [argocd, crd, gitops]
annotations:
  licenses: Apache-2.0
