# Stand-ins for the official images, with the traits that docker/Dockerfile relies on.
# BASE is a minimal Debian system, and buildah.sh prepares the context.
ARG BASE

# Like rust:slim: a C compiler and certificates, but no libclang. The toolchain is mounted.
FROM ${BASE} AS rust
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
COPY ca-certificates.crt /etc/ssl/certs/
ENV PATH=/opt/rust/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# Like the server images: user 999 owns /data, and the entrypoint is docker-entrypoint.sh.
FROM ${BASE} AS server
ARG NAME
ARG ACCOUNT
RUN groupadd -r -g 999 ${ACCOUNT} && useradd -r -g 999 -u 999 ${ACCOUNT} && install -d -o 999 -g 999 /data
COPY ${NAME}/ /usr/local/
COPY stand-in-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
WORKDIR /data
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
