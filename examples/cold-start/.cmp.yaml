# The policy that the crd-steward proxy and plugin obey.
# Proposed by `cmp init`; review it, and check it with `cmp audit`.
version: 1

# A copy that an app does not own stays in its render as `hook: Skip`, so that Argo CD cannot prune
# a CRD that it still tracks. `cmp audit --live` says when `strip: auto` is safe.
strip: skip

# A CRD that no rule names is kept. `fail` makes it an error.
unowned: keep

# What local commands need to know of this repository.
audit:
  # The local folder that stands for each of these repositories.
  repoMap:
    "https://git.example.com/cold-start.git": "."
  # Name the apps that the proxy rewrites, and the audit sees what Argo CD will.
  # proxy: {apps: ["*"]}

# No CRD is shipped twice. `cmp init --all` names an owner for every one.
owners: []

# No object of these apps shows a namespace that is there in time, so their gates and guards need
# one.
apps:
  address-pools: {gate: {namespace: default}}
  issuers: {gate: {namespace: default}}
  mail: {gate: {namespace: mail}}

# Apps wait for kinds, stores and well-known injectors by themselves. These are the waits that no
# render can know. `cmp update` keeps them up to date. Waits of your own go under `apps`.
waits:
  - for: injector
    apps: [shop]
    injector: injector.injector.svc:443
