# The prefix of every object's name. By default the release's name, followed by "-pellucid" unless
# it holds that word.
fullnameOverride: ""

image:
  # Build the Dockerfile, and push the image to where your cluster can pull it.
  repository: pellucid
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

auth:
  # One key with both scopes. If empty, one is generated and kept across upgrades.
  apiKey: ""
  # Keys with one scope. A key in both lists has both.
  explainKeys: []
  manageKeys: []
  # Your own Secret, in place of the three above. It has `api-key`, and may have `explain-keys`
  # and `manage-keys`, comma-separated.
  existingSecret: ""
  # A Secret whose entry `keys.json` gives further keys a name, a team and scopes. A change to it
  # takes effect without a restart.
  keysFileSecret: ""
  # false serves without keys, behind a gateway that authenticates.
  enabled: true

# Any PELLUCID_* setting, in lower case and without the prefix. These fit the memory limits below;
# docs/deployment.md says how they add up.
settings:
  api_processes: 2
  worker_processes: 2
  drain_seconds: 20
  # Half of `redis.maxMemory`. With a `blob_url`, data sets are not in Redis and it can be raised.
  max_dataset_bytes: 1GiB

# For the API and the workers alike, such as a volume of models for `settings.preload_models`.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

api:
  replicas: 2
  port: 8000
  # Without Redis a pod still explains with the models that it has loaded, so by default it stays
  # in the Service. true takes it out.
  unreadyWithoutRedis: false
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    # Percent of the CPU request.
    targetCPUUtilization: 70
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 4Gi}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 1
  # Needs KEDA 2.14 or later.
  keda:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    # There are as many workers as the larger of these two asks for.
    queueDepthPerWorker: 2
    jobsPerWorker: 2
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 4Gi}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The bundled Redis, which holds the queue and all that is stored.
redis:
  image: redis:7.2-alpine
  port: 6379
  # Any text. If empty, one is generated and kept across upgrades.
  password: ""
  # Your own Secret, with the password under `redis-password`.
  existingSecret: ""
  # Past this, uploads and new jobs are refused; nothing is evicted. Keep the memory limit at
  # twice this, for the fork that rewrites the log.
  maxMemory: 2gb
  # Kubernetes does not let an upgrade change these two.
  storage: 8Gi
  storageClass: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 4Gi}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Naming a Secret here leaves the bundled Redis out.
externalRedis:
  existingSecret: ""
  # Its entry with a redis:// or rediss:// URL.
  urlKey: redis-url
  # Its entry with the password as plain text, if the URL has none.
  passwordKey: ""
  # Its entry with the PEM certificate of a private authority, for TLS.
  caKey: ""

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  # Raise your controller's limit on the size of a body here: uploads are large.
  annotations: {}
  host: ""
  tlsSecret: ""

# Lets a node drain take one API pod and one worker at a time.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Only the API and the workers may reach Redis, and nothing may reach a worker.
networkPolicy:
  enabled: true
  # The peers that may call the API; empty means all. Remember the ingress controller, Prometheus
  # and KEDA.
  from: []
  # true lets the API and the workers reach only DNS, the bundled Redis and `extraEgress`.
  restrictEgress: false
  extraEgress: []

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# The Secret `name` and the `key` in it, of the API key with which Prometheus and KEDA read
# /metrics. One from `keys.json` needs the scope `metrics`. By default, `api-key`.
metricsKey: {}

# Where the platform assigns user ids, as OpenShift does, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# The chart's pods never call Kubernetes, and get no token.
serviceAccountName: ""
