version: 1
owners:
  - crds: ["*.toys.test"]
    app: platform
  - crds: ["*.shop.test"]
    app: [shop, kiosk]
  - crds: [puzzles.games.test]
    app: games
  - crds: [gadgets.tools.test]
    operator: shop
  - namespaces: [shared]
    external: terraform
unowned: fail
strip: skip
tracking: annotation
apps:
  shop:
    order:
      infer: false
      bootstrap: [Deployment/warmer]
      main: [Deployment/web]
      installs:
        - by: Deployment/operator
          crds: [gadgets.tools.test]
    gate:
      enabled: true
      image: registry.example.com/kubectl:v1.34.0
      timeout: 123
    report:
      enabled: true
      namespace: reports
      name: shop-report
    crdSources:
      - path: vendor/tills.yaml
    patches:
      - target:
          group: ""
          version: v1
          kind: ConfigMap
          name: sett*
          namespace: shop
          labels: {tier: web}
          annotations: {note: patched}
        patch:
          - {op: copy, from: /data/colour, path: /data/before}
          - {op: replace, path: /data/colour, value: blue}
  games:
    allowEmpty: true
    order: {crds: false}
    gate: {namespace: gates}
    report: {enabled: false}
  kiosk:
    crdSources:
      - url: https://crds.example.com/tills.yaml
        sha256: 3603bf6f79dd3e2dc7a2e87395b70143f3b6f8a9f0a301e6b399790b3ed35300
rules:
  consumer-not-after-owner: info
waivers:
  - rule: namespace-still-tracked
    subject: Namespace/shared
    app: shop
    reason: It was handed over.
releases:
  - name: legacy
    namespace: legacy
    cluster: east
    chart: ./legacy
    valueFiles: [legacy/production.yaml]
    values: {plural: relics}
  - name: remote
    namespace: remote
    cluster: east
    repoURL: https://charts.example.com
    chart: remote
    version: 1.2.3
lint:
  licenceHeader: Copyright The Authors
