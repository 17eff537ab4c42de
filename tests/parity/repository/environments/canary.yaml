level: canary
nested:
  weight: 0.10
  enabled: yes
  mode: 0644
hosts: [canary.example.com]
