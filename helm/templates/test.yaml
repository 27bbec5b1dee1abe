apiVersion: v1
kind: Pod
metadata:
  {{- include "pellucid.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "pellucid.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      {{- include "pellucid.image" . | nindent 6 }}
      command: [python, -c, {{ .Files.Get "files/smoke_test.py" | toJson }}]
      env:
        - name: URL
          value: {{ include "pellucid.url" . }}
        {{- if .Values.auth.enabled }}
        {{- include "pellucid.secretEnv" (list "KEY" (include "pellucid.keysSecret" .) "api-key") | nindent 8 }}
        {{- end }}
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 256Mi}
