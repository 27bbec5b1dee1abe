# Any Debian or Ubuntu image with Python 3.11 or later as `python3`, and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PATH=/opt/pellucid/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python3 -m venv /opt/pellucid

# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *p['optional-dependencies']['otel'], sep='\n')" > requirements.txt \
    && pip install --constraint constraints.txt --requirement requirements.txt

COPY LICENSE README.md ./
COPY pellucid pellucid
RUN pip install --no-deps . \
    && NUMBA_CACHE_DIR=/opt/pellucid/kernels python -P -c \
        "from pellucid.service.processes.kernels import compile_kernels; compile_kernels()" \
    && chmod -R a+rX /opt/pellucid/kernels

FROM ${BASE}
LABEL org.opencontainers.image.title="Pellucid" \
      org.opencontainers.image.description="See inside a tabular neural network given as ONNX" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /opt/pellucid /opt/pellucid
COPY scripts/image-pellucid /opt/pellucid/entry/pellucid
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home pellucid \
    && install --directory --owner pellucid --group 0 --mode 770 /data

# Only /tmp and /data are written to. matplotlib's cache goes under HOME.
ENV PATH=/opt/pellucid/entry:/opt/pellucid/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/kernels \
    HOME=/tmp \
    PYTHONUNBUFFERED=1 \
    PELLUCID_HOST=0.0.0.0 \
    PELLUCID_DATA_DIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m CMD ["python", "-c", \
    "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.getenv(\"PELLUCID_PORT\", 8000)}/v2/health/ready')"]
ENTRYPOINT ["pellucid"]
CMD ["serve"]
