# Checked with `docker compose config` only, not run: see "Containers" in docs/guides/team.md.
name: reverie

x-reverie: &reverie
  build: .
  environment:
    REVERIE_DATABASE_URL: postgresql://reverie@postgres/reverie
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    REVERIE_ALLOWED_HOSTS: ${REVERIE_ALLOWED_HOSTS:-localhost}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s

services:
  server:
    <<: *reverie
    ports:
      - 127.0.0.1:7411:7411 # A proxy on the host adds TLS.
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7411/healthz')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *reverie
    command: [worker]

  postgres:
    image: pgvector/pgvector:pg18
    command: [postgres, -c, shared_buffers=1GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: reverie
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, reverie]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  data:
  postgres:
