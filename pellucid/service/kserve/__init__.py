"""KServe's V1 protocol, and the Open Inference Protocol (V2) with Triton's extensions."""

from pellucid.service.kserve import repository, v1, v2

BLUEPRINTS = [v1.api, v2.api, repository.api]
