version: 1
owners:
  - crds: ["*.monitoring.example.com"]
    app: monitoring-crds
