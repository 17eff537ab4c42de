# Written by `cmp bundle`. Change the sources and build it again; do not edit.
# This makes the bundle the only owner of its CRDs. `cmp bundle --update-policy` merges it into .cmp.yaml.
version: 1
strip: skip
owners:
  - crds:
      - balls.toys.test
      - widgets.toys.test
    app:
      - toy-crds
