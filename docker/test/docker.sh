# shellcheck shell=bash
# The engine of test-image.sh that uses Docker and the official images. No port is published.

project=ironbloom-test-$$
compose=(docker compose --file docker/compose.yaml --project-name "$project")

prepare() { say "Testing with Docker on the official images"; }

build() {
    local image
    case $1 in
    redis-7*) image=redis:7.4-bookworm ;;
    redis-8*) image=redis:8 ;;
    valkey-*) image=valkey/valkey:9 ;;
    esac
    "${compose[@]}" down --volumes
    "${compose[@]}" build --build-arg SERVER_IMAGE=$image
}

serve() { "${compose[@]}" run --rm -T --name "$project" --env IRONBLOOM_ARGS server "$@"; }

inside() { docker exec "$project" "$@"; }

terminate() { docker stop "$project" >/dev/null; }

discard() { "${compose[@]}" down --volumes --remove-orphans --rmi local; }
