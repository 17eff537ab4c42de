apiVersion: parity.example.com/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}
spec:
  operator: =
  answer: "Y"
  enabled: on
  mode: 0644
  since: 2001-02-03
