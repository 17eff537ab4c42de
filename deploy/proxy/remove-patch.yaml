# Takes the proxy out of the repo server's pod. docs/proxy.md has the steps, under "The way out".
spec:
  template:
    spec:
      containers:
        - name: crd-steward-proxy
          $patch: delete
