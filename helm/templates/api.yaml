apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pellucid.metadata" (list . "api") | nindent 2 }}
spec:
  {{- if not .Values.api.autoscaling.enabled }}
  replicas: {{ .Values.api.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  {{- include "pellucid.workload" (list . "api") | nindent 2 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "pellucid.selector" (list . "api") | nindent 14 }}
      containers:
        - name: api
          {{- include "pellucid.image" . | nindent 10 }}
          command: [pellucid, api, --host, 0.0.0.0, --port, "{{ .Values.api.port }}"]
          env:
            # No folder can be made here, so a Secret with an empty URL stops the API rather than
            # letting it store users' data in the pod.
            - name: PELLUCID_DATA_DIR
              value: /dev/null/the-redis-url-is-empty
            {{- if .Values.auth.enabled }}
            {{- $keys := include "pellucid.keysSecret" . }}
            {{- include "pellucid.secretEnv" (list "PELLUCID_API_KEYS" $keys "api-key") | nindent 12 }}
            {{- range list "explain" "manage" }}
            - name: PELLUCID_{{ upper . }}_KEYS
              valueFrom:
                secretKeyRef: {name: {{ quote $keys }}, key: {{ . }}-keys, optional: true}
            {{- end }}
            {{- if .Values.auth.keysFileSecret }}
            - name: PELLUCID_KEYS_FILE
              value: /etc/pellucid-keys/keys.json
            {{- end }}
            {{- else if .Values.auth.keysFileSecret }}
            {{- fail "auth.keysFileSecret needs auth.enabled" }}
            {{- else }}
            - name: PELLUCID_ALLOW_ANONYMOUS
              value: "true"
            {{- end }}
            {{- include "pellucid.env" . | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ .Values.api.port }}}
          # A new pod gets no traffic until it has its kernels and has reached Redis.
          startupProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 150
          readinessProbe:
            httpGet:
              path: /v2/health/{{ ternary "ready" "live" .Values.api.unreadyWithoutRedis }}
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # Keeps listening until proxies have learnt that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            {{- toYaml .Values.api.resources | nindent 12 }}
          volumeMounts:
            {{- include "pellucid.volumeMounts" . | nindent 12 }}
            {{- if .Values.auth.keysFileSecret }}
            - {name: keys-file, mountPath: /etc/pellucid-keys, readOnly: true}
            {{- end }}
      volumes:
        {{- include "pellucid.volumes" . | nindent 8 }}
        {{- with .Values.auth.keysFileSecret }}
        - name: keys-file
          secret:
            secretName: {{ quote . }}
            items:
              - {key: keys.json, path: keys.json}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "pellucid.metadata" (list . "api") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "pellucid.selector" (list . "api") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
