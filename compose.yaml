# PELLUCID_API_KEYS=... REDIS_PASSWORD=... docker compose up --build
name: pellucid

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-pellucid: &pellucid
  <<: *hardened
  build: .
  init: true
  volumes: [/tmp] # on disk: uploads and large tables wait here
  mem_limit: 4g
  stop_grace_period: 30s
  depends_on:
    redis: {condition: service_healthy}

# The same as the Helm chart's; docs/deployment.md says how they add up.
x-settings: &settings
  PELLUCID_API_PROCESSES: 2
  PELLUCID_WORKER_PROCESSES: 2
  PELLUCID_MAX_DATASET_BYTES: 1GiB
  PELLUCID_REDIS_URL: redis://redis:6379/0
  PELLUCID_REDIS_PASSWORD: ${REDIS_PASSWORD:?Choose a password for Redis}

services:
  api:
    <<: *pellucid
    command: [api]
    environment:
      <<: *settings
      PELLUCID_API_KEYS: ${PELLUCID_API_KEYS:?Choose an API key}
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *pellucid
    command: [worker]
    environment: *settings
    healthcheck:
      test: [CMD, pellucid, probe]

  redis:
    <<: *hardened
    image: redis:7.2-alpine
    user: redis
    mem_limit: 4g
    command: [
      redis-server,
      --requirepass, "${REDIS_PASSWORD}",
      --appendonly, "yes",
      --appendfsync, always,
      --save, "",
      --maxmemory, 2gb,
      --maxmemory-policy, noeviction,
    ]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 1m

volumes:
  redis:
