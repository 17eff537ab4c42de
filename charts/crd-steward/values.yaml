# Install this chart in Argo CD's namespace. docs/install.md has the steps.

# What to attach to Argo CD's repo server: [proxy], [plugin] or [proxy, plugin].
sidecars: [plugin]

image:
  # No image is published: build the Dockerfile and push it to a registry of yours.
  repository: registry.example.com/crd-steward
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
# Names of Secrets for pulling that image. In the argo-cd chart they replace global.imagePullSecrets for the repo server,
# so list those here too.
imagePullSecrets: []

# The administrator's policy, in the format of .cmp.yaml: a mapping, or text (--set-file policy=FILE).
# No repository can take what it assigns. Its key `proxy` selects the apps that the proxy rewrites.
# The proxy follows a change by itself. For the plugin, hard-refresh your Applications.
policy: null

# The Argo CD release, such as v3.5.1. The default is the tag of the running repo server's image, which `helm template`
# cannot see. It chooses the health checks that the chart publishes for argocd-cm.
argoCdVersion: ""

# It opens gates, and ends the waits that the rewrite added if they would hang. It shares sidecar.securityContext.
controller:
  # With false the sidecars render no gates, and nothing bounds the waves that they add.
  enabled: true
  replicas: 1
  # The API groups whose objects it may read, to see what a wave or a gate waits for.
  # RBAC cannot subtract, so "*" lets it read every Secret in the cluster, and reach into pods and nodes as well.
  # It always reads CRDs, webhook configurations, namespaces, claims, pods and Services. To narrow the rest, list apps,
  # batch and the groups of your operators. It then leaves alone a wait for any other kind, and a `secret:` wait.
  readGroups: ["*"]
  # It gives live child Applications and AppProjects a wave, so that a parent deletes providers last.
  orderDeletions: true
  # Limits its writes to gates, to those waves and to the results of an operation. It needs Kubernetes 1.30.
  admissionPolicy: true
  # Argo CD's image, from which argocd-k8s-auth is copied for clusters on EKS, GKE and AKS.
  # The default is the running repo server's, which `helm template` cannot see.
  argoCdImage: ""
  # For the cloud identity that Argo CD's own controller has on those clusters.
  serviceAccountAnnotations: {}
  podLabels: {}
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  # The defaults are the running repo server's.
  nodeSelector: {}
  tolerations: []
  # For another credential plugin, and for HTTPS_PROXY.
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []

# A page of owners, and a tab on each Application, in Argo CD's UI.
extension:
  enabled: true

# Set this only for `helm template --show-only templates/argo-cd-values.yaml`, which prints the argo-cd chart's values.
showArgoCdValues: false

proxy:
  # The start of the label app.kubernetes.io/name on Argo CD's pods: the argo-cd chart's nameOverride.
  argoCdName: argocd
  # Admits to the proxy whom Argo CD's own NetworkPolicy admits to the repo server. It also repeats that policy, since
  # any policy that selects a pod shuts all its other ports. Switch it off if you have written a stricter one.
  networkPolicy: true
  resources:
    requests:
      cpu: 100m
      memory: 256Mi

# Merged into the spec of plugin.yaml. Restart the repo server after changing it.
plugin:
  preserveFileMode: false
  provideGitCreds: false

# The sidecars' environment. Restart the repo server after changing it.
settings:
  # Prefixes of the URLs that the plugin may fetch for an Application, such as value files and CRD sources.
  allowedURLs: []
  # Keep this below Argo CD's own limit for a render, which is 60 seconds unless you raised it.
  timeoutSeconds: 50
  cacheSize: 1Gi
  # Argo CD doesn't pass kustomize.buildOptions from argocd-cm to a plugin, so repeat it here.
  kustomizeBuildOptions: ""
  # OCI registries, as host:port, that are reached without TLS.
  plainHTTPRegistries: []

# Argo CD gives a plugin no chart credentials, so private dependencies need their own.
helmCredentials:
  # A Secret whose key repositories.yaml is a file that `helm repo add` wrote.
  repositoriesSecret: ""
  # A Secret of type kubernetes.io/dockerconfigjson.
  registrySecret: ""

# The plugin's sidecar. The proxy shares all of this but the resources.
sidecar:
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  # The image runs as uid 999, as Argo CD's does. If you set another for the repo server, set it here for the plugin too,
  # because the two share a socket.
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
    seccompProfile:
      type: RuntimeDefault
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []

# A CronJob that runs `cmp audit --live` under a read-only role and prints the report as JSON.
audit:
  enabled: false
  schedule: "17 * * * *"
  deadlineSeconds: 900
  # Without a repository, the cluster is compared with the administrator's policy alone.
  repository:
    url: ""
    # A branch or tag. The default is the repository's HEAD.
    revision: ""
    # A Secret whose key .netrc holds the login for that URL.
    netrcSecret: ""
  publish:
    # The report is also posted here.
    url: ""
    # A Secret whose key token is sent as a bearer token.
    tokenSecret: ""
  # API groups whose objects the audit may list, to count them. Other counts are reported as unknown.
  countGroups: []
  # Read Helm's stored releases, to find CRDs that the next upgrade would delete.
  # RBAC cannot select Secrets by type, so this lets the audit read every Secret in the cluster.
  helmSecrets: false
  # More arguments for `cmp audit`, such as [--cluster, production].
  extraArgs: []
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  nodeSelector: {}
  tolerations: []
