apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pellucid.metadata" (list . "worker") | nindent 2 }}
spec:
  {{- if not .Values.worker.keda.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  {{- include "pellucid.workload" (list . "worker") | nindent 2 }}
      containers:
        - name: worker
          {{- include "pellucid.image" . | nindent 10 }}
          command: [pellucid, worker]
          env:
            # Holds the heartbeat that the probes read, and copies of the data sets in use.
            - name: PELLUCID_DATA_DIR
              value: /tmp/worker
            {{- include "pellucid.env" . | nindent 12 }}
          startupProbe:
            exec: {command: [pellucid, probe]}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 60
          livenessProbe:
            exec: {command: [pellucid, probe]}
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 4
          resources:
            {{- toYaml .Values.worker.resources | nindent 12 }}
          volumeMounts:
            {{- include "pellucid.volumeMounts" . | nindent 12 }}
      volumes:
        {{- include "pellucid.volumes" . | nindent 8 }}
