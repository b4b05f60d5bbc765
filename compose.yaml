# A fleet in containers: fill in .env, then `docker compose up --scale worker=3`.
# docs/operations.md has the rest. No password has a default.

x-settings: &settings
  DESKHAND_REDIS_URL: "redis://:${REDIS_PASSWORD:?see docs/operations.md}@redis:6379/0"
  DESKHAND_KEY: "${DESKHAND_KEY:?see docs/operations.md}"
  DESKHAND_EVIDENCE: "${DESKHAND_EVIDENCE:-/data/evidence}"
  # A variable with no value is passed on only if it is set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  DESKHAND_ALERT_URLS: "${DESKHAND_ALERT_URLS:-}"

x-demo-password: &demo-password
  CU_PASSWORD: "${CU_PASSWORD:?see docs/operations.md}"

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 60s

x-deskhand: &deskhand
  build: .
  restart: unless-stopped
  depends_on:
    redis: {condition: service_healthy}

services:
  redis:
    image: redis:7.2-bookworm
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?see docs/operations.md}"
    # The settings come on standard input, since any user of the host can read a command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        save ""
        appendonly yes
        appendfsync always
        maxmemory-policy noeviction
        END
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      interval: 3s
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  worker:
    <<: *deskhand
    command: [deskhand, worker, browser, --concurrency, "${DESKHAND_CONCURRENCY:-4}"]
    # Add the variables that your app profiles name as secrets.
    environment:
      <<: [*settings, *demo-password]
      DESKHAND_BROWSER_SANDBOX:
      DESKHAND_PLANNER:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      OPENAI_MODEL:
      OPENAI_API_VERSION:
      AZURE_OPENAI_ENDPOINT:
      AZURE_OPENAI_API_KEY:
    volumes: ["evidence:/data/evidence"]
    shm_size: 1gb
    # Chromium's sandbox needs user namespaces, which Docker's default profile refuses.
    security_opt: ["seccomp=unconfined"]
    # Longer than DESKHAND_DRAIN_S.
    stop_grace_period: 90s
    healthcheck:
      <<: *health
      test: [CMD, deskhand, health, worker]

  keeper:
    <<: *deskhand
    command: [deskhand, keeper]
    environment: *settings
    volumes: ["evidence:/data/evidence"]
    healthcheck:
      <<: *health
      test: [CMD, deskhand, health, keeper]

  console:
    <<: *deskhand
    command: [deskhand, console, --host, 0.0.0.0, --port, "8400"]
    environment:
      <<: *settings
      DESKHAND_TOKEN: "${DESKHAND_TOKEN:?see docs/operations.md}"
      DESKHAND_CONSOLE_URL: "${DESKHAND_CONSOLE_URL:-http://127.0.0.1:8400}"
      DESKHAND_CONSOLE_HOSTS: console
      DESKHAND_FLOWER_URL: http://127.0.0.1:5555
    volumes: ["evidence:/data/evidence"]
    ports: ["127.0.0.1:8400:8400"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8400/healthz"]

  flower:
    <<: *deskhand
    command: [deskhand, flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      <<: *settings
      DESKHAND_FLOWER_AUTH: "${DESKHAND_FLOWER_AUTH:?see docs/operations.md}"
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:5555/healthcheck"]

  demo:
    <<: *deskhand
    command: [deskhand, demo, serve, credit-union, --host, 0.0.0.0, --port, "8000", --db, /data/demo/credit-union.sqlite]
    environment: *demo-password
    volumes: ["demo:/data/demo"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8000/healthz"]

volumes:
  redis:
  evidence:
  demo:
