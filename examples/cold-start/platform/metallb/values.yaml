# The controller alone: the example announces no address.
metallb:
  speaker: {enabled: false}
  frrk8s: {enabled: false}
