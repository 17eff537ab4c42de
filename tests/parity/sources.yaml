# One Application source for each case, by the Application's name. Paths are in ./repository.

helm-detected:
  path: charts/echo
helm-empty-block:
  path: charts/echo
  helm: {}
helm-release-name:
  path: charts/echo
  helm: {releaseName: renamed, namespace: elsewhere}
helm-value-files:
  path: charts/echo
  helm:
    valueFiles: [layers/b.yaml, layers/a.yaml]
helm-value-files-outside-the-chart:
  path: charts/echo
  helm:
    valueFiles: [/environments/production.yaml, ../../environments/canary.yaml]
helm-value-file-glob:
  path: charts/echo
  helm:
    valueFiles: ["layers/*.yaml"]
helm-value-file-deep-glob:
  path: charts/echo
  helm:
    valueFiles: ["layers/**/*.yaml", layers/a.yaml]
helm-missing-value-files:
  path: charts/echo
  helm:
    ignoreMissingValueFiles: true
    valueFiles: [layers/a.yaml, absent.yaml, "absent/*.yaml"]
helm-value-file-substitution:
  path: charts/echo
  helm:
    valueFiles: ["/$ARGOCD_APP_SOURCE_PATH/layers/b.yaml"]
helm-inline-values:
  path: charts/echo
  helm:
    valueFiles: [layers/a.yaml]
    values: |
      level: inline
      literal: $ARGOCD_APP_NAME costs $$5
      nested: {removed: null}
      scalars: [yes, "yes", 0644, 1e3, 1.10, 12345678901234567890, é]
helm-values-object:
  path: charts/echo
  helm:
    values: "ignored: true"
    valuesObject:
      level: object
      nested: {removed: null, empty: {}, none: []}
      scalars: ["y", "on", "0644", "1e3", 1.5, 10000000, true, "two\nlines\n", "=", "2001-02-03"]
helm-parameters:
  path: charts/echo
  helm:
    values: "level: inline"
    parameters:
      - {name: level, value: first}
      - {name: level, value: parameter}
      - {name: replicas, value: "3"}
      - {name: tag, value: "3", forceString: true}
      - {name: "hosts[0].name", value: a.example.com}
      - {name: 'annotations.example\.com/team', value: web}
      - {name: nested.removed, value: "null"}
      - {name: blank}
helm-parameter-set-both-ways:
  path: charts/echo
  helm:
    parameters:
      - {name: tag, value: "1", forceString: true}
      - {name: tag, value: "2"}
helm-parameter-escaping:
  path: charts/echo
  helm:
    parameters:
      - {name: commas, value: "a,b,,c"}
      - {name: escaped, value: 'a\,b'}
      - {name: list, value: "{a,b}"}
      - {name: equals, value: "a=b --flag 'quoted'"}
helm-parameter-substitution:
  path: charts/echo
  helm:
    parameters:
      - {name: app, value: "$ARGOCD_APP_NAME in ${ARGOCD_APP_NAMESPACE}"}
      - {name: origin, value: "$ARGOCD_APP_SOURCE_REPO_URL@$ARGOCD_APP_REVISION_SHORT"}
      - {name: hidden, value: "[$HOME$PATH$KUBE_VERSION]"}
      - {name: dollar, value: "$$ARGOCD_APP_NAME"}
helm-file-parameters:
  path: charts/echo
  helm:
    fileParameters:
      - {name: motd, path: motd.txt}
      - {name: nested.environment, path: /environments/canary.yaml}
helm-capabilities:
  path: charts/echo
  helm:
    kubeVersion: 1.29.3+vendor.1
    apiVersions: [mesh.example.com/v1/Route]
helm-skip-tests:
  path: charts/echo
  helm: {skipTests: true}
helm-skip-schema-validation:
  path: charts/echo
  helm:
    skipSchemaValidation: true
    values: "replicas: many"
helm-version:
  path: charts/echo
  helm: {version: v3, passCredentials: false}
helm-crds:
  path: charts/widgets
helm-skip-crds:
  path: charts/widgets
  helm: {skipCrds: true}
helm-dependency:
  path: charts/umbrella
  helm:
    parameters:
      - {name: echo.replicas, value: "2"}

kustomize-detected:
  path: kustomize/base
kustomize-parent-base:
  path: kustomize/overlay
kustomize-names:
  path: kustomize/overlay
  kustomize: {namePrefix: blue-, nameSuffix: -v2, namespace: elsewhere}
kustomize-images:
  path: kustomize/overlay
  kustomize:
    images:
      - registry.example.com/web=mirror.example.com/web:$ARGOCD_APP_REVISION_SHORT
      - registry.example.com:5000/proxy@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
kustomize-replicas:
  path: kustomize/overlay
  kustomize:
    replicas:
      - {name: web, count: 0}
kustomize-labels:
  path: kustomize/base
  kustomize:
    commonLabels: {team: web, example.com/app: $ARGOCD_APP_NAME}
kustomize-labels-without-selector:
  path: kustomize/overlay
  kustomize:
    commonLabels: {tier: forced}
    forceCommonLabels: true
    labelWithoutSelector: true
kustomize-labels-in-templates:
  path: kustomize/base
  kustomize:
    commonLabels: {team: web}
    labelWithoutSelector: true
    labelIncludeTemplates: true
kustomize-annotations:
  path: kustomize/overlay
  kustomize:
    commonAnnotations: {contact: "web: on call, days", literal: $ARGOCD_APP_NAME}
    forceCommonAnnotations: true
kustomize-annotation-substitution:
  path: kustomize/base
  kustomize:
    commonAnnotations: {app: "${ARGOCD_APP_NAME}"}
    commonAnnotationsEnvsubst: true
kustomize-patches:
  path: kustomize/overlay
  kustomize:
    patches:
      - path: paused.yaml
      - target: {kind: Service, labelSelector: "!absent"}
        patch: |
          - op: replace
            path: /spec/ports/0/port
            value: 443
kustomize-components:
  path: kustomize/overlay
  kustomize:
    components: [../metrics, ../absent]
    ignoreMissingComponents: true
kustomize-helm-charts:
  path: kustomize/inflated
kustomize-helm-capabilities:
  path: kustomize/inflated
  kustomize:
    kubeVersion: 1.29.3
    apiVersions: [mesh.example.com/v1]
kustomize-beside-a-chart:
  path: both
empty-helm-block-beside-a-kustomization:
  path: both
  helm: {}
helm-beside-a-kustomization:
  path: both
  helm: {releaseName: chosen}

directory-detected:
  path: plain
directory-recurse:
  path: plain
  directory: {recurse: true}
directory-include:
  path: plain
  directory: {recurse: true, include: "{*.yml,nested/*}"}
directory-exclude:
  path: plain
  directory: {recurse: true, include: "*.yaml", exclude: "*/dr?ft.*"}
directory-any-extension:
  path: plain
  directory: {disableExtensionFilter: true, include: "{top.yaml,*.YAML}"}
directory-beside-a-kustomization:
  path: kustomize/base
  directory: {include: web.yaml}
directory-jsonnet:
  path: jsonnet
  directory:
    jsonnet:
      libs: [libraries]
      tlas: [{name: name, value: part}, {name: copies, value: "2", code: true}]
      extVars: [{name: app, value: $ARGOCD_APP_NAME}, {name: sum, value: 1 + 2, code: true}]
