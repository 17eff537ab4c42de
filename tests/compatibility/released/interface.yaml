# The names that release 0.1.0 offers.
commands:
  render: [--app=VALUE, --namespace=VALUE, -n=VALUE, --application=VALUE, --repo-map=VALUE, --offline, --values=VALUE,
    -f=VALUE, --set=VALUE, --set-string=VALUE, --set-file=VALUE, --kube-version=VALUE, --api-versions=VALUE, --param=VALUE,
    --require-policy, --allow-empty, --strict, --policy=VALUE, --report=VALUE, --explain, --diff, --output-dir=VALUE,
    --only=crds|bootstrap|main]
  plan: [--app=VALUE, --namespace=VALUE, -n=VALUE, --application=VALUE, --repo-map=VALUE, --offline, --values=VALUE, -f=VALUE,
    --set=VALUE, --set-string=VALUE, --set-file=VALUE, --kube-version=VALUE, --api-versions=VALUE, --param=VALUE, --require-policy,
    --allow-empty, --strict, --policy=VALUE, -o=VALUE, --output=VALUE, --format=text|yaml|json]
  verify: [--before-sync, --wait, --timeout=VALUE, --receipt=VALUE, --base=VALUE, --context=VALUE, --app=VALUE, --namespace=VALUE,
    -n=VALUE, --application=VALUE, --repo-map=VALUE, --offline, --values=VALUE, -f=VALUE, --set=VALUE, --set-string=VALUE,
    --set-file=VALUE, --kube-version=VALUE, --api-versions=VALUE, --param=VALUE, --require-policy, --allow-empty, --strict,
    --policy=VALUE, --format=text|json]
  audit: [--root=VALUE, --policy=VALUE, --clusters=VALUE, --rendered=VALUE, --repo-map=VALUE, --kube-version=VALUE, --api-versions=VALUE,
    --offline, --allow-incomplete, --jobs=VALUE, -j=VALUE, --no-cache, --base=VALUE, --write, --check, --report-dir=VALUE,
    --publish=VALUE, --live, --context=VALUE, --cluster=VALUE, --helm-secrets, --no-helm-secrets, --format=text|json|markdown|sarif]
  init: [--all, --dry-run, --root=VALUE, --policy=VALUE, --clusters=VALUE, --rendered=VALUE, --repo-map=VALUE, --kube-version=VALUE,
    --api-versions=VALUE, --offline, --allow-incomplete, --jobs=VALUE, -j=VALUE, --no-cache, --format=text|json]
  bundle: [-o=VALUE, --output=VALUE, --crd=VALUE, --exclude=VALUE, --choose=VALUE, --cluster=VALUE, --name=VALUE, --version=VALUE,
    --app=VALUE, --update-policy, --check, --root=VALUE, --policy=VALUE, --clusters=VALUE, --rendered=VALUE, --repo-map=VALUE,
    --kube-version=VALUE, --api-versions=VALUE, --offline, --allow-incomplete, --jobs=VALUE, -j=VALUE, --no-cache, --format=text|json]
  handover: [--to=VALUE, --apply, --backup-dir=VALUE, --no-backup, --let-go=VALUE, --new-copy=VALUE, --field-manager=VALUE,
    --argo-context=VALUE, --context=VALUE, --policy=VALUE, --format=text|json]
  adopt: [--only=VALUE, --apply, --take-ownership, --tracking=annotation|label|annotation+label, --argo-context=VALUE,
    --app=VALUE, --namespace=VALUE, -n=VALUE, --application=VALUE, --repo-map=VALUE, --offline, --values=VALUE, -f=VALUE,
    --set=VALUE, --set-string=VALUE, --set-file=VALUE, --kube-version=VALUE, --api-versions=VALUE, --param=VALUE, --require-policy,
    --allow-empty, --strict, --context=VALUE, --policy=VALUE, --format=text|json]
  diff: [--resources=VALUE, --no-resources, --live, --values=VALUE, -f=VALUE, --set=VALUE, --context=VALUE, --policy=VALUE,
    --format=text|json|markdown|sarif, --all]
  lint: [--base=VALUE, --licence-header=VALUE, --license-header=VALUE, --values=VALUE, -f=VALUE, --set=VALUE, --context=VALUE,
    --policy=VALUE, --format=text|json|markdown|sarif, --all]
  migrate: [--app=VALUE, --write, --inline-values, --wrapper=VALUE, --no-check, --repo-map=VALUE, --kube-version=VALUE,
    --api-versions=VALUE, --clusters=VALUE, --offline, --policy=VALUE, --format=text|json]
  parameters: [--format=json|text]
parameters:
  string of string: [policy, suffix, type, helm.releaseName, helm.namespace, helm.values, helm.kubeVersion, helm.version,
    kustomize.namePrefix, kustomize.nameSuffix, kustomize.namespace, kustomize.patches, kustomize.kubeVersion, kustomize.version,
    kustomize.loadRestrictor, directory.include, directory.exclude]
  string of boolean: [require-policy, allow-empty, strict, helm.ignoreMissingValueFiles, helm.skipCrds, helm.skipTests,
    helm.skipSchemaValidation, helm.passCredentials, kustomize.forceCommonLabels, kustomize.labelWithoutSelector, kustomize.labelIncludeTemplates,
    kustomize.forceCommonAnnotations, kustomize.commonAnnotationsEnvsubst, kustomize.ignoreMissingComponents, directory.recurse]
  array of string: [only, helm.valueFiles, helm.apiVersions, kustomize.images, kustomize.components, kustomize.apiVersions,
    directory.jsonnet.libs]
  map of string: [helm.parameters, helm.stringParameters, helm.fileParameters, kustomize.replicas, kustomize.commonLabels,
    kustomize.commonAnnotations, directory.jsonnet.extVars, directory.jsonnet.extCode, directory.jsonnet.tlas, directory.jsonnet.tlaCode]
policyKeys: [version, owners, 'owners[].crds', 'owners[].namespaces', 'owners[].app', 'owners[].operator', 'owners[].external',
  unowned, strip, tracking, apps, apps.NAME.allowEmpty, apps.NAME.order, apps.NAME.order.crds, apps.NAME.order.infer,
  apps.NAME.order.bootstrap, apps.NAME.order.main, apps.NAME.order.installs, 'apps.NAME.order.installs[].by', 'apps.NAME.order.installs[].crds',
  apps.NAME.gate, apps.NAME.gate.enabled, apps.NAME.gate.image, apps.NAME.gate.timeout, apps.NAME.gate.namespace, apps.NAME.report,
  apps.NAME.report.enabled, apps.NAME.report.namespace, apps.NAME.report.name, apps.NAME.crdSources, 'apps.NAME.crdSources[].path',
  'apps.NAME.crdSources[].url', 'apps.NAME.crdSources[].sha256', apps.NAME.patches, 'apps.NAME.patches[].target', 'apps.NAME.patches[].target.group',
  'apps.NAME.patches[].target.version', 'apps.NAME.patches[].target.kind', 'apps.NAME.patches[].target.name', 'apps.NAME.patches[].target.namespace',
  'apps.NAME.patches[].target.labels', 'apps.NAME.patches[].target.annotations', 'apps.NAME.patches[].patch', 'apps.NAME.patches[].patch[].op',
  'apps.NAME.patches[].patch[].value', rules, waivers, 'waivers[].rule', 'waivers[].subject', 'waivers[].app', 'waivers[].reason',
  releases, 'releases[].name', 'releases[].namespace', 'releases[].cluster', 'releases[].chart', 'releases[].repoURL',
  'releases[].version', 'releases[].valueFiles', 'releases[].values', lint, lint.licenceHeader]
rules: [adopt-destroy, adopt-failed, adopt-generated, adopt-held, adopt-rejected, adopt-unprotected, all-skipped, alternatives-narrowed,
  app-cycle, app-name-clash, app-not-audited, app-unnamed, app-waves-do-not-wait, author-order-conflict, bool-toggle,
  bound-tightened, bundle-choice-needed, bundle-conversion-webhook, bundle-drift, bundle-left-out, bundle-loses, bundle-mixed-releases,
  bundle-policy-pending, bundle-source-gone, bundle-source-unpinned, bundle-stray-file, cannot-move, cel-empty-string,
  cel-not-evaluated, cel-rule-changed, cel-unbounded, change-could-prune, change-not-compared, claim-before-consumer,
  consumer-not-after-owner, conversion-changed, crd-added, crd-dropped, crd-missing, crd-moved, crd-multiple-owners, crd-name,
  crd-removed, crd-second-writer, default-changed, dependency-cycle, downgrade, enum-narrowed, enum-value-added, field-added,
  field-removed, format-changed, handover-conversion, handover-failed, handover-owner, hook-crd, hook-namespace, hook-needs-sync-object,
  hook-writes-crds, licence-header, list-type-changed, list-type-missing, live-conversion-down, live-differs, live-drift,
  live-helm-will-delete, live-not-installed, live-orphaned, live-skip-needed, live-skip-unneeded, live-stored-version,
  live-terminating, live-unknown, live-will-prune, live-wrong-holder, map-type-changed, migrate-adds, migrate-copies,
  migrate-differs, missing-description, names-changed, namespace-multiple-owners, namespace-still-tracked, needs-migration,
  needs-retries, no-gate, no-retry-policy, non-structural, nullable-removed, object-deleted, object-multiple-owners, object-pruned,
  object-rejected, objects-unchecked, override-unmatched, owner-copy-loses, owner-does-not-ship, owner-not-found, owners-overlap,
  ownership-stale, patch-unmatched, pattern-changed, plan-stale, policy-not-watched, policy-out-of-reach, policy-overruled,
  policy-rule-unused, pre-delete-hook, prerequisite-unmet, project-forbids-object, proposal-incomplete, required-added,
  required-with-default, scope-changed, shared-type-redefined, shipped-by-non-owner, status-without-subresource, storage-version-changed,
  storage-version-count, stored-version-dropped, stored-version-unknown, subresource-changed, subresource-removed, type-changed,
  undeclared-edit, unenforced-constraint, unexplained-change, unknown-field-declared, unknown-fields-pruned, unknown-kind,
  validation-loosened, version-added, version-deprecated, version-removed, versions-disagree, wave-blocked, webhook-ca-late]
