apiVersion: v2
name: pellucid
description: See inside a tabular neural network given as ONNX
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
keywords: [explainability, onnx, kserve]
