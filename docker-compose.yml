# Set POSTGRES_PASSWORD, to letters and digits, in a file named .env. docs/operations.md has the rest.
name: cellboard

x-cellboard: &cellboard
  build: .
  restart: unless-stopped
  init: true
  volumes: [data:/data, backups:/backups]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  environment: &environment
    DATABASE_URL: postgresql://cellboard:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres/cellboard
    CELERY_BROKER_URL: redis://redis:6379/0
    CELLBOARD_URL:
    CELLBOARD_PROXIES:
    CELLBOARD_SIGNUP:
    CELLBOARD_EMAIL_URL:
    CELLBOARD_EMAIL_FROM:
    CELLBOARD_MAX_UPLOAD_GB:
    CELLBOARD_SPARE_DISK_GB:
    CELLBOARD_JOB_MEMORY_GB:
    CELLBOARD_JOB_SECONDS:
    CELLBOARD_DEVICE:
    NUMBA_NUM_THREADS:
  healthcheck:
    test: [CMD, cellboard, health]
    interval: 60s
    timeout: 20s
    start_period: 180s

services:
  web:
    <<: *cellboard
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 60s

  worker:
    <<: *cellboard
    command: [worker]
    healthcheck: &working
      test: [CMD, cellboard, health, --worker]
      interval: 60s
      timeout: 20s
      start_period: 180s

  gpu-worker:
    <<: *cellboard
    profiles: [gpu]
    build: { context: ., args: { EXTRAS: --extra gpu } }
    command: [worker]
    environment:
      <<: *environment
      CELLBOARD_DEVICE: cuda
    healthcheck: *working
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  scheduler:
    <<: *cellboard
    command: [scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cellboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, cellboard]
      interval: 5s

  # It holds nothing that must last: the queue is in the database.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  backups:
  data:
  database:
