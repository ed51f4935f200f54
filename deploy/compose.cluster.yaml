# Postgres, one ingress and three workers. Add POSTGRES_PASSWORD (letters and digits) to .env, then:
#   docker compose --env-file .env -f deploy/compose.cluster.yaml up -d
name: panelist-cluster

x-database: &database
  PANELIST_DATABASE: postgresql://panelist:${POSTGRES_PASSWORD:?set it in .env}@postgres/panelist

x-process: &process
  extends:
    file: compose.yaml
    service: panelist
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: panelist
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, panelist]
      interval: 5s
    restart: unless-stopped

  ingress:
    <<: *process
    environment:
      <<: *database
      PANELIST_ROLE: ingress

  worker:
    <<: *process
    environment:
      <<: *database
      PANELIST_ROLE: worker
    # It needs its own name, because two builds of one image at the same time collide.
    image: panelist-worker
    ports: !reset []
    deploy:
      replicas: 3

volumes:
  data:
  postgres:
