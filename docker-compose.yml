# Needs a .env file with two secrets. See docs/deployment.md.
name: differentia

x-environment: &environment
  DATABASE_URL: postgresql://differentia:${POSTGRES_PASSWORD:?Put it in .env, see docs/deployment.md}@postgres/differentia
  CELERY_BROKER_URL: redis://redis:6379/0
  DIFFERENTIA_SECRET_KEY: ${DIFFERENTIA_SECRET_KEY:?Put it in .env, see docs/deployment.md}
  DIFFERENTIA_PUBLIC_URL: ${DIFFERENTIA_PUBLIC_URL:-http://127.0.0.1:8000}
  DIFFERENTIA_ALLOWED_HOSTS: web,${DIFFERENTIA_ALLOWED_HOSTS:-}
  DIFFERENTIA_LOG_FORMAT: ${DIFFERENTIA_LOG_FORMAT:-json}
  DIFFERENTIA_LOG_LEVEL: ${DIFFERENTIA_LOG_LEVEL:-info}

x-differentia: &differentia
  build: .
  env_file: [{ path: .env, required: false }]
  environment: *environment
  volumes: [data:/data, cache:/cache]
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-health: &health
  interval: 30s
  timeout: 15s
  start_period: 2m

services:
  web:
    <<: *differentia
    command: [differentia, service, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${DIFFERENTIA_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz/web')"]

  short-worker:
    <<: *differentia
    command: [differentia, service, worker, --queue, short]
    healthcheck: &liveness
      <<: *health
      test: [CMD, differentia, service, check]

  worker:
    <<: *differentia
    command: [differentia, service, worker, --queue, models]
    deploy: { replicas: "${CPU_WORKERS:-1}" }
    healthcheck: *liveness

  training-worker:
    <<: *differentia
    command: [differentia, service, worker, --queue, training]
    deploy: { replicas: "${CPU_TRAINING_WORKERS:-1}" }
    healthcheck: *liveness

  beat:
    <<: *differentia
    command: [differentia, service, beat]
    healthcheck: *liveness

  gpu-worker:
    <<: *differentia
    profiles: [gpu]
    build:
      context: .
      args: { TORCH_INDEX: "https://pypi.org/simple" }
    # Without a usable GPU, the first command exits with an error before the worker takes a job.
    command: [sh, -c, "differentia models device && exec differentia service worker --queue models --queue training"]
    environment:
      <<: *environment
      DIFFERENTIA_DEVICE: cuda
    healthcheck: *liveness
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # Serves the proposer and the generator at http://vllm:8000/v1. See docs/deployment.md.
  vllm:
    image: vllm/vllm-openai:v0.36.0
    profiles: [vllm]
    command:
      - ${DIFFERENTIA_GENERATOR_MODEL:-HuggingFaceTB/SmolLM2-1.7B-Instruct}
      - --max-model-len=${VLLM_CONTEXT_TOKENS:-8192}
      - --gpu-memory-utilization=${VLLM_MEMORY_FRACTION:-0.8}
    environment:
      HF_TOKEN: ${HF_TOKEN:-}
      VLLM_NO_USAGE_STATS: "1"
    volumes: [vllm:/root/.cache]
    shm_size: 4g
    restart: unless-stopped
    healthcheck:
      <<: *health
      start_period: 20m
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, device_ids: ["${VLLM_GPU:-0}"], capabilities: [gpu] }]

  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=400, -c, shared_buffers=256MB, -c, jit=off]
    environment:
      POSTGRES_USER: differentia
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put it in .env, see docs/deployment.md}
    volumes: [postgres:/var/lib/postgresql]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the image first starts a temporary server that has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, differentia]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    # Persistence is off: jobs are rows in PostgreSQL, and lost messages are resent.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  label-studio:
    image: heartexlabs/label-studio:1.23.2
    profiles: [label-studio]
    environment:
      LABEL_STUDIO_USERNAME: ${LABEL_STUDIO_USERNAME:-}
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:-}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_API_KEY:-}
      LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN: "true"
      DISABLE_SIGNUP_WITHOUT_LINK: "true"
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      FEATURE_FLAGS_OFFLINE: "true"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
      TASK_LOCK_TTL: "900"
    ports: ["${LABEL_STUDIO_LISTEN:-127.0.0.1:8080}:8080"]
    volumes: [label-studio:/label-studio/data]
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/health')"]

volumes:
  cache:
  data:
  label-studio:
  postgres:
  vllm:
