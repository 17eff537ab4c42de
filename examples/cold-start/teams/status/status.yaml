apiVersion: apps/v1
kind: Deployment
metadata: {name: status}
spec:
  selector: {matchLabels: {app: status}}
  template:
    metadata: {labels: {app: status}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: gcr.io/distroless/python3-debian13:nonroot
          command: [python3, -c, import signal; signal.pause()]
