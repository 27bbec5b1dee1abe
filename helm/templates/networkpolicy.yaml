{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $bundled := not .Values.externalRedis.existingSecret }}
{{- if and $policy.restrictEgress (not $bundled) (not $policy.extraEgress) }}
{{- fail "With networkPolicy.restrictEgress, networkPolicy.extraEgress must allow the external Redis" }}
{{- end }}
{{- $bucket := and $.Values.settings.blob_url (not (hasPrefix "file:" (toString $.Values.settings.blob_url))) }}
{{- if and $policy.restrictEgress $bucket (not $policy.extraEgress) }}
{{- fail "With networkPolicy.restrictEgress, networkPolicy.extraEgress must allow settings.blob_url" }}
{{- end }}
{{- range $component := list "api" "worker" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pellucid.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pellucid.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.restrictEgress }}, Egress{{ end }}]
  {{- if eq $component "api" }}
  ingress:
    - ports:
        - {port: {{ $.Values.api.port }}}
      {{- with $policy.from }}
      from:
        - podSelector:
            matchLabels:
              {{- include "pellucid.selector" (list $ "test") | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- end }}
  {{- if $policy.restrictEgress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        # OpenShift's DNS pods listen here, and a policy sees the pod's port, not the Service's.
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
    {{- if $bundled }}
    - ports:
        - {port: {{ $.Values.redis.port }}}
      to:
        - podSelector:
            matchLabels:
              {{- include "pellucid.selector" (list $ "redis") | nindent 14 }}
    {{- end }}
    {{- with $policy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $bundled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pellucid.metadata" (list . "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pellucid.selector" (list . "redis") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: {{ .Values.redis.port }}}
      from:
        - podSelector:
            {{- include "pellucid.servicePods" . | nindent 12 }}
{{- end }}
{{- end }}
