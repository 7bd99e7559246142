# shellcheck shell=bash
# The engine of test-image.sh that needs neither Docker nor an image registry: buildah in a chroot,
# on stand-in bases. The containers share this machine's network and process ids.

: "${work:?}" "${cache:?}"
# shellcheck disable=SC2034 # test-image.sh reads it.
compose=("$cache/compose/bin/docker-compose" --file docker/compose.yaml)

# Runs buildah on a private image store.
store() {
    "${as_root[@]:?}" buildah --root "$work/storage" --runroot "$work/run" "$@"
}

build_image() {
    store build --isolation chroot --pull-never --format docker --layers "$@" >"$work/log" 2>&1 ||
        die "the image did not build: $(<"$work/log")"
}

build_stand_in() {
    build_image --file docker/test/stand-in.Dockerfile --build-arg BASE=localhost/debian "$@" \
        "$work/context"
}

prepare() {
    say "Testing with buildah on stand-ins for the official images"
    need_rust
    need buildah
    need_conda "$cache/compose" docker-compose 'docker-compose>=2'

    copy_debian "$work/debian"
    container=$(store from scratch)
    store add --quiet "$container" "$work/debian" /
    store commit --quiet --rm "$container" localhost/debian >/dev/null

    mkdir "$work/context"
    cp docker/test/stand-in-entrypoint.sh /etc/ssl/certs/ca-certificates.crt "$work/context"
    build_stand_in --target rust --tag localhost/rust
}

build() {
    local files=$work/context/$1 bundled
    use_pinned_server "$1"
    mkdir "$files"
    cp -a "$cache/servers/$1"/{bin,lib} "$files"
    if [[ $1 == redis-8* ]]; then
        mkdir -p "$files/lib/redis/modules"
        for bundled in redisbloom:bf rejson:ReJSON; do
            cc -shared -fPIC -DNAME="\"${bundled#*:}\"" docker/test/stand-in-module.c \
                -o "$files/lib/redis/modules/${bundled%:*}.so"
        done
    fi
    build_stand_in --target server --tag "localhost/$1" --build-arg NAME="$1" \
        --build-arg ACCOUNT="${1%-*}"

    build_image --file "$(service .build.dockerfile)" --tag localhost/ironbloom \
        --volume "$(rustc --print sysroot):/opt/rust:ro" \
        --build-arg RUST_IMAGE=localhost/rust --build-arg SERVER_IMAGE="localhost/$1" \
        "$(service .build.context)"
    container=$(store from --pull-never localhost/ironbloom)
    # Docker makes a new volume from the image's directory, owner included.
    volume=$work/volume-$1
    "${as_root[@]}" cp -a "$(store mount "$container")/data" "$volume"
}

serve() {
    local entrypoint
    mapfile -t entrypoint < <(store inspect "$container" | jq -r '.Docker.config.Entrypoint[]')
    inside env IRONBLOOM_ARGS="${IRONBLOOM_ARGS:?}" "${entrypoint[@]}" "$@"
}

inside() { store run --isolation chroot --volume "$volume:/data" "$container" -- "$@"; }

terminate() {
    local process
    process=$(info process_id 2>/dev/null) && "${as_root[@]}" kill "$process"
}

discard() { if [[ ${container:-} ]]; then store rm --all >/dev/null; fi; }
