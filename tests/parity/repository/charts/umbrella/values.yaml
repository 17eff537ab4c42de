echo:
  level: umbrella
