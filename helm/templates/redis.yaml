{{- if not .Values.externalRedis.existingSecret }}
{{- $redis := .Values.redis }}
{{- $ping := printf "redis-cli -p %d ping | grep -q PONG" (int $redis.port) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "pellucid.metadata" (list . "redis") | nindent 2 }}
spec:
  serviceName: {{ include "pellucid.name" . }}-redis
  replicas: 1
  {{- include "pellucid.workload" (list . "redis") | nindent 2 }}
      containers:
        - name: redis
          image: {{ quote $redis.image }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          command: [redis-server]
          args: [
            --port, "{{ $redis.port }}",
            --requirepass, $(REDISCLI_AUTH),
            --dir, /data,
            --appendonly, "yes",
            --appendfsync, always,
            --save, "",
            --maxmemory, {{ quote $redis.maxMemory }},
            --maxmemory-policy, noeviction,
          ]
          env:
            {{- include "pellucid.secretEnv" (list "REDISCLI_AUTH" (include "pellucid.redisSecret" .) "redis-password") | nindent 12 }}
          ports:
            - {name: redis, containerPort: {{ $redis.port }}}
          # Redis listens while it replays its log, but answers PONG only afterwards.
          readinessProbe:
            exec: {command: [sh, -c, {{ quote $ping }}]}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 15
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml $redis.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $redis.storage }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "pellucid.metadata" (list . "redis") | nindent 2 }}
spec:
  selector:
    {{- include "pellucid.selector" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: {{ $redis.port }}, targetPort: redis}
{{- end }}
