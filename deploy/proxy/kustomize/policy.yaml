version: 1
proxy:
  apps: ["*"]
  mode: observe
