image: {repository: example/pellucid, tag: "1"}
imagePullSecrets: [{name: pull}]
serviceAccountName: pellucid
auth: {explainKeys: [reader, scraper], manageKeys: [uploader], keysFileSecret: teams}
metricsKey: {name: scraping, key: key}
settings: {max_reply_numbers: 30000000, max_json_bytes: 64MiB, lease_seconds: 7.5}
extraEnv: [{name: TZ, value: UTC}]
extraVolumes: [{name: models, persistentVolumeClaim: {claimName: models}}]
extraVolumeMounts: [{name: models, mountPath: /models, readOnly: true}]
api:
  unreadyWithoutRedis: true
  autoscaling: {enabled: true}
  podAnnotations: {team: risk}
  podLabels: {team: risk}
  nodeSelector: {pool: general}
  tolerations: [{key: spot, operator: Exists}]
worker:
  keda: {enabled: true, minReplicas: 0}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]
service: {type: LoadBalancer, annotations: {team: risk}}
ingress:
  enabled: true
  className: nginx
  annotations: {nginx.ingress.kubernetes.io/proxy-body-size: 2g}
  host: pellucid.example.com
  tlsSecret: pellucid-tls
disruptionBudget: {maxUnavailable: 25%}
networkPolicy:
  from: [{namespaceSelector: {matchLabels: {team: risk}}}]
  restrictEgress: true
  extraEgress: [{ports: [{port: 4318}]}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
