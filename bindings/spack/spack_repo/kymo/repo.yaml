repo:
  namespace: kymo
  api: v2.0
