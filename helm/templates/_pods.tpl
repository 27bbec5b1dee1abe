{{/* What every pod's spec has. */}}
{{- define "pellucid.pod" -}}
automountServiceAccountToken: false
# A Service named "pellucid" would set PELLUCID_PORT.
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ . | quote }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* A component's selector and pod template, up to the containers. */}}
{{- define "pellucid.workload" -}}
{{- $ := first . -}}
{{- $own := get $.Values (last .) -}}
{{- $secrets := list $.Values.redis.password (ternary $.Values.auth "" (eq (last .) "api")) -}}
selector:
  matchLabels:
    {{- include "pellucid.selector" . | nindent 4 }}
template:
  metadata:
    labels:
      {{- merge (include "pellucid.selector" . | fromYaml) $own.podLabels | toYaml | nindent 6 }}
    annotations:
      # Restarts the pods when the values give a new key or password.
      checksum/secrets: {{ toJson $secrets | sha256sum | quote }}
      {{- with $own.podAnnotations }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
  spec:
    {{- include "pellucid.pod" $ | nindent 4 }}
    terminationGracePeriodSeconds: {{ add ($.Values.settings.drain_seconds | default 20) 15 }}
    {{- range $name, $value := pick $own "nodeSelector" "tolerations" "affinity" }}
    {{- if $value }}
    {{ $name }}: {{ toJson $value }}
    {{- end }}
    {{- end }}
{{- end }}

{{- define "pellucid.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{/* The environment that the API and the workers share. */}}
{{- define "pellucid.env" -}}
{{- $external := .Values.externalRedis -}}
{{- if $external.existingSecret -}}
{{ include "pellucid.secretEnv" (list "PELLUCID_REDIS_URL" $external.existingSecret $external.urlKey) }}
{{- with $external.passwordKey }}
{{ include "pellucid.secretEnv" (list "PELLUCID_REDIS_PASSWORD" $external.existingSecret .) }}
{{- end }}
{{- if $external.caKey }}
- name: SSL_CERT_FILE
  value: /etc/redis-tls/ca.crt
{{- end }}
{{- else -}}
- name: PELLUCID_REDIS_URL
  value: redis://{{ include "pellucid.name" . }}-redis.{{ .Release.Namespace }}.svc:{{ int .Values.redis.port }}/0
{{ include "pellucid.secretEnv" (list "PELLUCID_REDIS_PASSWORD" (include "pellucid.redisSecret" .) "redis-password") }}
{{- end }}
{{- range $name, $value := .Values.settings }}
- name: PELLUCID_{{ upper $name }}
  {{- if kindIs "slice" $value }}
  value: {{ join "," $value | quote }}
  {{- else }}
  {{- /* toJson, because Helm would write a large number as 1e+06. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "pellucid.volumeMounts" -}}
- {name: scratch, mountPath: /tmp}
{{- if and .Values.externalRedis.existingSecret .Values.externalRedis.caKey }}
- {name: redis-tls, mountPath: /etc/redis-tls, readOnly: true}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "pellucid.volumes" -}}
- {name: scratch, emptyDir: {}}
{{- if and .Values.externalRedis.existingSecret .Values.externalRedis.caKey }}
- name: redis-tls
  secret:
    secretName: {{ .Values.externalRedis.existingSecret | quote }}
    items:
      - {key: {{ .Values.externalRedis.caKey | quote }}, path: ca.crt}
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
