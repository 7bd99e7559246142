# A Redis or Valkey server with Ironbloom loaded. Build it from the repository's root:
#   docker build -f docker/Dockerfile -t ironbloom .

# Both are based on Debian. The server's glibc must be at least as new as the builder's.
ARG RUST_IMAGE=rust:1-slim-bookworm
ARG SERVER_IMAGE=redis:7.4-bookworm

FROM ${RUST_IMAGE} AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends libclang-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY . .
RUN cargo build --release --locked --lib \
    && mv target/release/libironbloom.so / \
    && rm -rf target

FROM ${SERVER_IMAGE}
# Redis 8's entrypoint loads every module in this directory, and RedisBloom's names are ours.
RUN rm -f /usr/local/lib/redis/modules/redisbloom.so
COPY --from=build /libironbloom.so /usr/local/lib/ironbloom/
COPY LICENSE-APACHE LICENSE-MIT /usr/local/share/ironbloom/
COPY docker/entrypoint.sh /usr/local/bin/ironbloom-entrypoint
COPY docker/healthcheck.sh /usr/local/bin/ironbloom-healthcheck
# The owner of /data: "redis" in the Redis images and "valkey" in Valkey's.
USER 999:999
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["ironbloom-healthcheck"]
ENTRYPOINT ["ironbloom-entrypoint"]
