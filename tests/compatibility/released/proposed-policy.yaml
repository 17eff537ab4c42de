# Who owns each CRD. Apps that use the crd-steward plugin stop applying what a rule gives to another.
# Proposed by `cmp init`; review it, and check it with `cmp audit`.
version: 1

# A copy that an app does not own stays in its render as `hook: Skip`, so that Argo CD cannot prune
# a CRD that it still tracks. `cmp audit --live` says when `strip: auto` is safe.
strip: skip

# A CRD that no rule names is kept. `fail` makes it an error.
unowned: keep

# A rule holds on every cluster, so `app` lists one owner for each. When you add a cluster, add its
# owner, or use a pattern such as "*-crds".
owners:
  # games: it is the only app that ships this.
  - crds:
      - puzzles.games.test
    app: games

  # platform: it is the only app that ships this.
  - crds:
      - balls.toys.test
      - kites.toys.test
    app: platform

  # platform: it is a dedicated CRD app, and its copy loses nothing. Also shipped by shop.
  - crds:
      - widgets.toys.test
    app: platform
