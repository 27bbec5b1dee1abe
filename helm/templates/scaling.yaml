{{- $name := include "pellucid.name" . }}
{{- with .Values.api.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "pellucid.metadata" (list $ "api") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetCPUUtilization }}}
{{- end }}
{{- end }}

{{- with .Values.worker.keda }}
{{- if .enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "pellucid.metadata" (list $ "worker") | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}-worker}
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  pollingInterval: 10
  # The queue is empty while a job's last blocks run, so unfinished jobs count too.
  triggers:
    {{- range $metric, $target := dict "pellucid_queue_depth" .queueDepthPerWorker "pellucid_jobs_unfinished" .jobsPerWorker }}
    - type: metrics-api
      metadata:
        url: {{ include "pellucid.url" $ }}/metrics
        format: prometheus
        valueLocation: {{ $metric }}
        targetValue: "{{ $target }}"
        {{- if $.Values.auth.enabled }}
        authMode: bearer
      authenticationRef: {name: {{ $name }}-worker}
        {{- end }}
    {{- end }}
{{- if $.Values.auth.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "pellucid.metadata" (list $ "worker") | nindent 2 }}
spec:
  secretTargetRef:
    - parameter: token
      {{- include "pellucid.metricsKey" $ | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}

{{- if .Values.disruptionBudget.enabled }}
{{- range list "api" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pellucid.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pellucid.selector" (list $ .) | nindent 6 }}
{{- end }}
{{- end }}
