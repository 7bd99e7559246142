# docker compose -f docker/compose.yaml up --detach --wait
name: ironbloom

services:
  server:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      # Taken from the environment when set there.
      args:
        - RUST_IMAGE
        - SERVER_IMAGE
    # Flags for the server. The entrypoint adds the module.
    command: ["--appendonly", "yes"]
    # The server has no password, so only this machine may reach it.
    ports:
      - "127.0.0.1:${PORT:-6379}:6379"
    volumes:
      - data:/data
    healthcheck:
      test: ["CMD", "ironbloom-healthcheck"]
      interval: 5s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  data:
