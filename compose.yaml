# PostgreSQL, two replicas and Caddy. docs/deploy.md says how to start them.
name: nearkin

x-replica: &replica
  build: .
  command: [serve, --kind, events] # For ratings: [serve, --scale, "1", "5"]
  environment:
    NEARKIN_SOURCE: postgresql://nearkin@database/nearkin
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    NEARKIN_API_KEY: ${NEARKIN_API_KEY:?Set NEARKIN_API_KEY}
    NEARKIN_LIST_KEY: ${NEARKIN_LIST_KEY:-}
    NEARKIN_ALLOW_ORIGIN: ${NEARKIN_ALLOW_ORIGIN:-}
    NEARKIN_LOG_FORMAT: json
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: nearkin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nearkin]
      interval: 2s
      retries: 30

  replica-1: *replica
  replica-2: *replica

  proxy:
    image: caddy:2
    environment:
      SITE: ${SITE:-localhost}
      REPLICAS: replica-1:8000 replica-2:8000
    ports: ["80:80", "443:443"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    restart: unless-stopped

volumes:
  database:
  certificates:
