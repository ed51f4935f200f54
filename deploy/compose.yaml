# One machine, on SQLite. From the repository's root, beside .env and panelist.toml:
#   docker compose -f deploy/compose.yaml up -d
name: panelist

services:
  panelist:
    image: panelist
    # Always build: an image of this name in a public registry would not be this project's.
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: ../.env
    environment:
      PANELIST_CONFIG: /etc/panelist/panelist.toml
      PANELIST_HOST: 0.0.0.0
      PANELIST_PORT: "8080"
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - data:/data
      - type: bind
        source: ../panelist.toml
        target: /etc/panelist/panelist.toml
        read_only: true
        bind:
          create_host_path: false
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
