sidecars: [plugin]
image:
  repository: registry.example.com/crd-steward
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
policy: {version: 1, apps: {"*": {order: {wakeUps: true}, gate: {pythonImage: registry.example.com/python:3}}}}
argoCdVersion: ""
proxy:
  argoCdName: argocd
  networkPolicy: true
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
plugin:
  preserveFileMode: false
  provideGitCreds: false
settings:
  allowedURLs: []
  timeoutSeconds: 50
  cacheSize: 1Gi
  kustomizeBuildOptions: ""
  plainHTTPRegistries: []
helmCredentials:
  repositoriesSecret: ""
  registrySecret: ""
sidecar:
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  securityContext:
    runAsNonRoot: true
    runAsUser: 999
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
    seccompProfile:
      type: RuntimeDefault
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []
audit:
  enabled: false
  schedule: "17 * * * *"
  deadlineSeconds: 900
  repository:
    url: ""
    revision: ""
    netrcSecret: ""
  publish:
    url: ""
    tokenSecret: ""
  countGroups: []
  helmSecrets: false
  extraArgs: []
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  nodeSelector: {}
  tolerations: []
