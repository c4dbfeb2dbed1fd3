# Two replicas on one PostgreSQL, at 127.0.0.1:8000 and 127.0.0.1:8001.
#   export YAILS_API_KEY=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f docker/compose.yaml up --build
name: yails

x-replica: &replica
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    YAILS_API_KEY: ${YAILS_API_KEY:?set YAILS_API_KEY}
    YAILS_DATABASE: postgresql://yails@postgres/yails
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]
  read_only: true

services:
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8000:8000"]
  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: yails
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=yails]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
