apiVersion: network.example.com/v1
kind: Fabric
metadata:
  name: default
spec:
  mtu: 1450
