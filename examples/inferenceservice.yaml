# Triton predicts and Pellucid explains, both from one model repository: credit/1/model.onnx.
# The model must have the InferenceService's name. See docs/kserve.md.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: credit
spec:
  predictor:
    model:
      modelFormat: {name: onnx}
      protocolVersion: v2
      storageUri: pvc://models/repository
  explainer:
    enableServiceLinks: false
    containers:
      - name: kserve-container
        image: pellucid:0.2.0
        # KServe appends --model_name, --predictor_host and --http_port, which the shell drops.
        command: [sh, -c, exec pellucid api --host 0.0.0.0 --port 8080, sh]
        env:
          - {name: STORAGE_URI, value: "pvc://models/repository"}
          - {name: PELLUCID_PRELOAD_MODELS, value: /mnt/models}
          - {name: PELLUCID_DATA_DIR, value: /tmp/data}
          - {name: PELLUCID_API_PROCESSES, value: "2"}
          # Keys that cannot upload, so the pod holds nothing but a copy of the repository.
          - name: PELLUCID_EXPLAIN_KEYS
            valueFrom:
              secretKeyRef: {name: credit-explainer, key: keys}
        ports:
          - {containerPort: 8080}
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8080}
        resources:
          requests: {cpu: 500m, memory: 1Gi}
          limits: {cpu: "2", memory: 4Gi}
        # On the container, because Knative refuses a securityContext on the pod by default.
        securityContext:
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
    volumes:
      - {name: scratch, emptyDir: {}}
