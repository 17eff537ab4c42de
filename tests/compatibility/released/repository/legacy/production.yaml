kind: Relic
