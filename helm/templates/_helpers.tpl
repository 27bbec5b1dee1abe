{{/* Short enough for the suffixes that the chart and a StatefulSet add. */}}
{{- define "pellucid.name" -}}
{{- $name := ternary .Release.Name (printf "%s-pellucid" .Release.Name) (contains "pellucid" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "pellucid.releaseLabels" -}}
app.kubernetes.io/name: pellucid
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The templates that take a list take the root context and a component's name. */}}
{{- define "pellucid.selector" -}}
{{ include "pellucid.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "pellucid.metadata" -}}
{{- $ := first . -}}
name: {{ include "pellucid.name" $ }}{{ if ne (last .) "api" }}-{{ last . }}{{ end }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "pellucid.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Selects the API's and the workers' pods. */}}
{{- define "pellucid.servicePods" -}}
matchLabels:
  {{- include "pellucid.releaseLabels" . | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: [api, worker]}
{{- end }}

{{- define "pellucid.url" -}}
http://{{ include "pellucid.name" . }}.{{ .Release.Namespace }}.svc:{{ int .Values.service.port }}
{{- end }}

{{- define "pellucid.keysSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-keys" (include "pellucid.name" .)) }}
{{- end }}

{{- define "pellucid.redisSecret" -}}
{{ .Values.redis.existingSecret | default (printf "%s-redis" (include "pellucid.name" .)) }}
{{- end }}

{{- define "pellucid.metricsKey" -}}
name: {{ .Values.metricsKey.name | default (include "pellucid.keysSecret" .) | quote }}
key: {{ .Values.metricsKey.key | default "api-key" | quote }}
{{- end }}

{{/* Base64 of the value `given`, else of what `secret` holds under `key`, else of a new one. */}}
{{- define "pellucid.kept" -}}
{{- $held := dig "data" .key "" (lookup "v1" "Secret" .root.Release.Namespace .secret) -}}
{{- .given | b64enc | default $held | default (randAlphaNum 40 | b64enc) | quote -}}
{{- end }}

{{/* Takes a variable's name, a Secret's name and a key. */}}
{{- define "pellucid.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef:
      name: {{ index . 1 | quote }}
      key: {{ index . 2 | quote }}
{{- end }}
