helmGlobals:
  chartHome: charts
helmCharts:
  - name: note
    releaseName: inflated
    valuesInline:
      text: from the kustomization
