apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata: {name: nightly}
spec:
  schedule: 0 0 0 * * *
  suspend: true
  cluster: {name: orders}
