# Each case: the files, the arguments of `cmp render`, and all that it prints. Every one exits 2 with an empty stdout.

no such file:
  files: {}
  arguments: absent.yaml
  stderr: |
    error: cannot read absent.yaml: No such file or directory

an empty render:
  files:
    app.yaml: |
      # nothing
      ---
  arguments: app.yaml
  stderr: |
    error: the render is empty, and Argo CD would prune the whole app. If that is meant, pass --allow-empty or set the plugin parameter allow-empty, or allowEmpty in the policy

a document that is no object:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
      ---
      replicas: 3
  arguments: app.yaml
  stderr: |
    error: app.yaml:6: not a Kubernetes object, as it lacks apiVersion, kind, metadata.name; complete or remove this document, and check that the text was not cut off

a stream cut off in a string:
  files:
    app.yaml: |-
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
      data:
        a: "half
  arguments: app.yaml
  stderr: |
    error: app.yaml:6:11: invalid YAML: found unexpected end of stream while scanning a quoted scalar; the text ends too early: check that it was not cut off

a no-break space:
  files:
    app.yaml: "apiVersion: v1\nkind:\_ConfigMap\nmetadata:\n  name: a\n"
  arguments: app.yaml
  stderr: |
    error: app.yaml:3:1: invalid YAML: could not find expected ':' while scanning a simple key; replace the no-break space on this line or the one above with a plain space

a quoted version:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: |
      version: '1'
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:1: version: must be written without quotes

a required policy that is empty:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: ''
  arguments: app.yaml --require-policy
  stderr: |
    error: this app requires a policy, and no .cmp.yaml with content lies between the repository's root and its folder. If it has the annotation argocd.argoproj.io/manifest-generate-paths, add /.cmp.yaml to that

a tab for indentation:
  files:
    app.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n\ta: b\n"
  arguments: app.yaml
  stderr: |
    error: app.yaml:6:1: invalid YAML: found character that cannot start any token while scanning for the next token; indent with spaces, not tabs

a control character:
  files:
    app.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  a: b\x9D\n"
  arguments: app.yaml
  stderr: |
    error: app.yaml:6:7: control character U+009D is not allowed in YAML; remove it

a broken Secret, whose value stays out:
  files:
    app.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: a}
      stringData:
        a: sesame: x
  arguments: app.yaml
  stderr: |
    error: app.yaml:5:12: invalid YAML: mapping values are not allowed in this context; check the indentation and quoting there

nothing left after stripping:
  files:
    app.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.example.com}
      spec:
        group: example.com
        names: {kind: Widget}
    .cmp.yaml: |
      version: 1
      strip: auto
      owners: [{crds: ['*'], external: bundle}]
  arguments: app.yaml
  stderr: |
    error: nothing is left of the render once its CRDs are stripped. If that is meant, pass --allow-empty or set the plugin parameter allow-empty, or allowEmpty in the policy

an unknown policy key:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: |
      version: 1
      owners:
        - crd: ['*']
          app: a
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:3: owners[0].crd: unknown key 'crd'; did you mean 'crds'?

a wrong policy value:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: |
      version: 1
      strip: always
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:2: strip: 'always' is not a valid value; use one of: auto, skip

an unknown rule:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: |
      version: 1
      rules: {unknown-kinds: info}
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:2: rules.unknown-kinds: unknown key 'unknown-kinds'; did you mean 'unknown-kind'?

a policy from a later release:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: |
      version: 2
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:1: version: must be 1

a tie between owners:
  files:
    app.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.example.com}
      spec:
        group: example.com
        names: {kind: Widget}
    .cmp.yaml: |
      version: 1
      owners:
        - {crds: ['*.example.com'], app: a}
        - {crds: ['*.example.com'], app: b}
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:4: two equally specific rules name different owners for *.example.com: this one gives it to the app b, and .cmp.yaml:3 to the app a; remove one rule or make its pattern more specific

a required policy that is lost:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
  arguments: app.yaml --require-policy
  stderr: |
    error: this app requires a policy, and no .cmp.yaml with content lies between the repository's root and its folder. If it has the annotation argocd.argoproj.io/manifest-generate-paths, add /.cmp.yaml to that

a patch that does not fit:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
    .cmp.yaml: |
      version: 1
      apps:
        '*':
          patches:
            - target: {kind: ConfigMap}
              patch: [{op: remove, path: /data/a}]
  arguments: app.yaml
  stderr: |
    error: .cmp.yaml:5: this patch does not fit ConfigMap/a: cannot remove /data/a, as the object has no such place; correct it

a mistyped stage:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
        annotations: {crd-steward/stage: bootstarp}
  arguments: app.yaml
  stderr: |
    error: app.yaml:1: ConfigMap/a has crd-steward/stage: bootstarp; did you mean 'bootstrap'?

a mistyped parameter:
  files:
    app.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: a
  arguments: app.yaml --param helm.valuesFiles=a
  stderr: |
    error: there is no plugin parameter 'helm.valuesFiles'; did you mean 'helm.valueFiles'?

a failing helm:
  files:
    chart/Chart.yaml: |
      apiVersion: v2
      name: a
      version: 1.0.0
    chart/templates/a.yaml: |
      {{ fail "set a password" }}
  arguments: chart
  stderr: |
    error: helm template failed while rendering chart: execution error at (a/templates/a.yaml:1:3): set a password
