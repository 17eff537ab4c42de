level: chart
replicas: 1
nested:
  kept: from the chart
  removed: from the chart
