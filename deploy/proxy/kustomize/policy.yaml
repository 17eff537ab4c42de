version: 1
proxy:
  apps: ["*"]
  mode: observe
# Keeps a stripped CRD safe even if an older chart left it tracked.
strip: skip
