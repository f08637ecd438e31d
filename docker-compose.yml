# docs/deploying.md has the steps.
name: baseliner

x-baseliner: &baseliner
  build: .
  image: baseliner
  pull_policy: build
  init: true
  restart: unless-stopped
  environment:
    BASELINER_DATABASE_URL: postgresql+psycopg://baseliner:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/baseliner
    BASELINER_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    BASELINER_STORAGE_URL: ${BASELINER_STORAGE_URL:-/data/files}
    # Passed on where .env sets them.
    BASELINER_PUBLIC_URL:
    BASELINER_WEBHOOK_URLS:
    BASELINER_BATCH_SOURCES:
    BASELINER_RETENTION_DAYS:
    BASELINER_MAX_UPLOAD_MB:
    BASELINER_JOB_MINUTES:
    BASELINER_LEASE_SECONDS:
    AWS_SESSION_TOKEN:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  volumes:
    - files:/data/files
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  dashboard:
    <<: *baseliner
    command: [serve, --host, 0.0.0.0, --port, "8050", --workers, "0"]
    ports:
      - ${BASELINER_LISTEN:-127.0.0.1:8050}:8050
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8050/healthz')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *baseliner
    command: [worker]
    healthcheck:
      test: [CMD, baseliner, jobs, --check]
      interval: 60s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: baseliner
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, baseliner]
      interval: 5s

  # Redis needs no volume: the database knows every job, and a lost message is sent again.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  files:
  postgres:
