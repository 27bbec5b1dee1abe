{{- if and .Values.auth.enabled (not .Values.auth.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "pellucid.metadata" (list . "keys") | nindent 2 }}
data:
  api-key: {{ include "pellucid.kept" (dict "root" . "secret" (include "pellucid.keysSecret" .) "key" "api-key" "given" .Values.auth.apiKey) }}
  {{- with .Values.auth.explainKeys }}
  explain-keys: {{ join "," . | b64enc | quote }}
  {{- end }}
  {{- with .Values.auth.manageKeys }}
  manage-keys: {{ join "," . | b64enc | quote }}
  {{- end }}
{{- end }}
{{- if not (or .Values.externalRedis.existingSecret .Values.redis.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "pellucid.metadata" (list . "redis") | nindent 2 }}
data:
  redis-password: {{ include "pellucid.kept" (dict "root" . "secret" (include "pellucid.redisSecret" .) "key" "redis-password" "given" .Values.redis.password) }}
{{- end }}
