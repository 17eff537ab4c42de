# Shared by every production cluster.
level: production
nested:
  removed: null
  region: north
hosts: [a.example.com, b.example.com]
