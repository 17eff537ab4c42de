# The example announces no address, so no node gets a speaker. Turning them off would take rights from the controller.
metallb:
  speaker: {nodeSelector: {example.com/speaker: "true"}}
  frrk8s: {enabled: false}
