repo:
  namespace: starla
  api: v2.0
