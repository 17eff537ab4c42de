# Written by `cmp plan`; check it with `cmp verify`. +argocd:skip-file-rendering
schemaVersion: 1
apiVersion: crd-steward/v1
kind: TargetPrerequisitePlan
metadata:
  name: shop
  app: shop
  destinationNamespace: shop
spec:
  summary: Of 7 items, the target must hold 2 before the sync starts.
  inputs:
    render: sha256:25cf30fc8535f87cb2a4fe08a88d4c14b6ffd68d56bf17be35be69b989d98065
    rewrite: sha256:4a98829dac51a4f5d5bfd5d94267666e98329d716e374716fdd7aa6c63b1a914
  bases:
    default:
      requiredBeforeApply:
      - kind: CustomResourceDefinition
        name: gadgets.tools.test
        namespace: cluster
        status: provided-by-sync
        purpose: Deployment/operator creates it during the sync.
        providedBy:
          type: operator
          name: shop
        serves:
          group: tools.test
          kind: Gadget
          versions:
          - v1
      - kind: CustomResourceDefinition
        name: widgets.toys.test
        namespace: cluster
        status: target-prerequisite
        purpose: The render has objects of kind Widget.
        providedBy:
          type: app
          name: platform
        serves:
          group: toys.test
          kind: Widget
          versions:
          - v1
      - kind: Namespace
        name: reports
        namespace: cluster
        status: target-prerequisite
        purpose: The render puts objects in it.
        providedBy:
          type: unknown
      - kind: Namespace
        name: shop
        namespace: cluster
        status: created-on-request
        purpose: The render puts objects in it.
        providedBy:
          type: argo-cd
          name: CreateNamespace=true
      requiredBeforeObserve:
      - kind: CustomResourceDefinition
        name: tills.shop.test
        namespace: cluster
        status: provided-by-sync
        purpose: This app applies it.
        providedBy:
          type: app
          name: shop
      - kind: Deployment
        name: operator
        namespace: shop
        apiVersion: apps/v1
        status: provided-by-sync
        purpose: It installs the CRD of Gadget.
        providedBy:
          type: app
          name: shop
      - kind: Deployment
        name: warmer
        namespace: shop
        apiVersion: apps/v1
        status: provided-by-sync
        purpose: It is declared as bootstrap.
        providedBy:
          type: app
          name: shop
      mustObserve:
      - Every CRD under requiredBeforeApply is Established and serves the versions listed for it.
      - Every CRD under requiredBeforeObserve is Established and serves the versions listed for it.
      - Deployment/shop/operator is Available.
      - Deployment/shop/warmer is Available.
      - The live objects equal the render, apart from declared edits and server defaults.
  notProvenBy:
  - 'A render that succeeds: it contacts no cluster.'
  - 'An operator that is Available: its CRDs may not exist yet.'
  - 'A sync that succeeds: Argo CD does not wait for the last wave to turn healthy.'
findings:
- rule: namespace-still-tracked
  severity: info
  subject: Namespace/shared
  apps:
  - shop
  message: 'It is owned by terraform, outside Argo CD. If this app ever applied it, deleting the app or the manifest still deletes it. Run `cmp handover Namespace/shared`, then waive this finding. Waived: It was handed over.'
