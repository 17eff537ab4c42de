# Who owns each CRD, and which app waits for which. The crd-steward proxy and plugin obey it.
# Proposed by `cmp init`; review it, and check it with `cmp audit`.
version: 1

# A copy that an app does not own stays in its render as `hook: Skip`, so that Argo CD cannot prune
# a CRD that it still tracks. `cmp audit --live` says when `strip: auto` is safe.
strip: skip

# A CRD that no rule names is kept. `fail` makes it an error.
unowned: keep

# No CRD is shipped twice. `cmp init --all` names an owner for every one.
owners: []

# What each app waits for from another. `cmp init --update` keeps this up to date, and `cmp audit`
# fails when it is stale. Waits of your own go under `apps`.
waits:
  - for: cert-manager
    apps: [blog, injector, shop]
    kinds:
      - {group: cert-manager.io, kind: Certificate}
    webhook: cert-manager-webhook.cert-manager.svc:443
  - for: cert-manager
    apps: [issuers]
    kinds:
      - {group: cert-manager.io, kind: ClusterIssuer}
    webhook: cert-manager-webhook.cert-manager.svc:443
    namespace: default
  - for: cloudnative-pg
    apps: [orders]
    kinds:
      - {group: postgresql.cnpg.io, kind: ScheduledBackup}
    webhook: cnpg-webhook-service.cnpg-system.svc:443
  - for: injector
    apps: [shop]
    injector: injector.injector.svc:443
  - for: metallb
    apps: [address-pools]
    kinds:
      - {group: metallb.io, kind: IPAddressPool}
    webhook: metallb-webhook-service.metallb-system.svc:443
    namespace: default
  - for: queues
    apps: [mail, shop]
    kinds:
      - {group: queues.example.com, kind: Queue}
