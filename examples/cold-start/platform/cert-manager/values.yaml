cert-manager:
  crds: {enabled: true}
