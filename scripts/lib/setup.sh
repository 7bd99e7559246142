# shellcheck shell=bash
# Finds what a target needs, and installs what is missing. Part of common.sh.

# The packages that meet each need, by package manager. A dash means that it has none.
PACKAGES='
need           apt-get              dnf         pacman      apk         zypper         brew
cc             gcc,libc6-dev        gcc         gcc         build-base  gcc            -
c++            g++                  gcc-c++     gcc         build-base  gcc-c++        -
libclang       libclang-dev         clang-devel clang       clang-dev   clang-devel    llvm
server         redis-tools          redis       valkey      redis       redis          redis
python3        python3-venv         python3     python      python3     python3        python
valgrind       valgrind             valgrind    valgrind    valgrind    valgrind       -
shellcheck     shellcheck           ShellCheck  shellcheck  shellcheck  ShellCheck     shellcheck
javac          default-jdk-headless java-devel  jdk-openjdk openjdk21   java-devel     openjdk
mvn            maven                maven       maven       maven       maven          maven
node           nodejs               nodejs      nodejs      nodejs      nodejs-default node
npm            npm                  npm         npm         npm         npm-default    node
go             golang-go            golang      go          go          go             go
git            git                  git         git         git         git            git
make           make                 make        make        make        make           make
jq             jq                   jq          jq          jq          jq             jq
buildah        buildah              buildah     buildah     buildah     buildah        -
debootstrap    debootstrap          debootstrap debootstrap debootstrap debootstrap    -
dpkg-shlibdeps dpkg-dev             dpkg-dev    dpkg        dpkg-dev    dpkg           dpkg
'

ALL_SERVERS=(redis-6.2.6 redis-7.0.12 redis-7.2.11 redis-7.4.7 redis-8.8.0 valkey-9.1.0)

# present NEED
present() {
    case $1 in
    libclang)
        local library
        for library in "${LIBCLANG_PATH:-}" /usr/lib{,64}{,/llvm*/lib}/libclang.so \
            /{Library/Developer/CommandLineTools/usr,{opt/homebrew,usr/local}/opt/llvm}/lib/libclang.dylib; do
            [[ ! -e $library ]] || return 0
        done
        return 1
        ;;
    server)
        # Debian's redis-server package adds only a system service and a link to a program in
        # redis-tools. A link of our own gives the server without the service.
        if ! have redis-server && ! have valkey-server && have apt-get && have redis-check-rdb; then
            mkdir -p "${cache:?}/bin"
            ln -sf "$(command -v redis-check-rdb)" "$cache/bin/redis-server"
        fi
        have redis-server || have valkey-server
        ;;
    python3) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    *) have "$1" ;;
    esac
}

# need NEED...: installs those that are missing with the system's package manager.
need() {
    local item missing=() manager packages command
    for item; do present "$item" || missing+=("$item"); done
    [[ ${#missing[@]} != 0 ]] || return 0

    local names="${missing[*]/#server/redis-server (6.2 or later, or valkey-server)}"
    for manager in apt-get dnf pacman apk zypper brew ""; do ! have "$manager" || break; done
    [[ $manager ]] || die "found no package manager. Install these and try again: $names"
    packages=$(awk -v manager="$manager" -v missing=" ${missing[*]} " '
        $1 == "need" { for (i = 2; i <= NF; i++) if ($i == manager) column = i }
        NF && index(missing, " " $1 " ") && $column != "-" { printf " %s", $column }
    ' <<<"$PACKAGES" | tr , ' ')
    [[ $packages ]] || die "$manager has no package for these. Install them and try again: $names"

    local runner=("${as_root[@]:?}")
    case $manager in
    apt-get)
        command="apt-get update -qq; DEBIAN_FRONTEND=noninteractive"
        command+=" apt-get install -qq --no-install-recommends"
        ;;
    dnf) command="dnf install -y" ;;
    pacman) command="pacman -S --needed --noconfirm" ;;
    apk) command="apk add" ;;
    zypper) command="zypper --non-interactive install" ;;
    brew) command="brew install" runner=("env") ;;
    esac
    say "Missing: $names. Installing with $manager:$packages"
    if ! have "${runner[0]}" || ! "${runner[@]}" sh -c "$command$packages" >&2; then
        die "could not install them. As root, install these with $manager and try again:$packages"
    fi
    for item in "${missing[@]}"; do
        present "$item" || die "$item is still missing. Install it and try again"
    done
}

# need_rust [NEED...]: what compiling the module takes, and any further needs in the same go.
# shellcheck disable=SC2120 # The arguments are optional.
need_rust() {
    have cargo || die "cargo is not on PATH. Install Rust with rustup and try again"
    need cc libclang "$@"
}

# need_cargo_tool NAME: installs the subcommand `cargo NAME` into the cache.
need_cargo_tool() {
    have "cargo-$1" && return
    say "Missing: cargo-$1. Building it into $cache/bin"
    # An unoptimised build takes a fraction of the time, and these tools do little work themselves.
    env -u CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false \
        cargo install --quiet --locked --debug --force --root "$cache" "cargo-$1"
}

# need_python_packages PIP_ARGUMENT...: installs them into .venv.
need_python_packages() {
    if [[ ! -x .venv/bin/pip ]]; then
        need python3
        say "Creating .venv"
        python3 -m venv .venv
    fi
    .venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# need_conda DIRECTORY PROGRAM SPEC: installs a conda-forge package that provides bin/PROGRAM.
need_conda() {
    [[ ! -x $1/bin/$2 ]] || return 0
    have micromamba || die "$3 comes from conda-forge. Install micromamba and try again"
    say "Installing $3 from conda-forge into $1"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$3" >&2
}

# use_pinned_server NAME: sets $server to one of ALL_SERVERS.
use_pinned_server() {
    local program=${1%-*}-server
    need_conda "$cache/servers/$1" "$program" "$program==${1#*-}"
    server=$cache/servers/$1/bin/$program
}

# Sets $server and $cli to the first server on PATH that is new enough, and its client.
use_system_server() {
    local name
    need server
    for name in redis-server valkey-server; do
        server=$(command -v $name) || continue
        [[ $("$server" --version) =~ v=([0-9]+)\.([0-9]+) ]] || continue
        if ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 602)); then
            cli=$(command -v "${name%-*}-cli") || die "${name%-*}-cli is missing. Install it"
            return
        fi
    done
    have micromamba || die "the server on PATH is too old. Install Redis 6.2 or later, or Valkey"
    say "The server on PATH is older than Redis 6.2, so Redis 8.8 takes its place"
    use_pinned_server redis-8.8.0
    # shellcheck disable=SC2034 # The caller reads it.
    cli=${server%-*}-cli
}

# Exports IRONBLOOM_SERVERS: all six if SERVERS=all, else its own value, else the server on PATH.
use_test_servers() {
    local name
    if [[ ${SERVERS:-} == all ]]; then
        IRONBLOOM_SERVERS=
        for name in "${ALL_SERVERS[@]}"; do
            use_pinned_server "$name"
            IRONBLOOM_SERVERS+=${IRONBLOOM_SERVERS:+:}$server
        done
    elif [[ ${SERVERS:-} ]]; then
        die "SERVERS can only be 'all'. To choose servers, list their paths in IRONBLOOM_SERVERS"
    elif [[ ! ${IRONBLOOM_SERVERS:-} ]]; then
        use_system_server
        IRONBLOOM_SERVERS=$server
    fi
    export IRONBLOOM_SERVERS
}

# copy_debian DIRECTORY: puts a minimal system there, of this machine's release if it has a name.
copy_debian() {
    local release base
    release=$(sed -n 's/^VERSION_CODENAME="*\([a-z]*\).*/\1/p' /etc/os-release)
    base=$cache/systems/${release:=bookworm}
    if [[ ! -d $base ]]; then
        need debootstrap
        say "Bootstrapping a minimal $release system into $base"
        mkdir -p "$cache/systems"
        "${as_root[@]}" rm -rf "$base.partial"
        "${as_root[@]}" debootstrap --variant=minbase "$release" "$base.partial" >"$base.log" ||
            die "debootstrap failed: see $base.log"
        # As in container images, installing a package starts no service and does not wait for the disk.
        "${as_root[@]}" chroot "$base.partial" sh -ec '
            printf "#!/bin/sh\nexit 101\n" >/usr/sbin/policy-rc.d
            chmod +x /usr/sbin/policy-rc.d
            echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/unsafe-io
            apt-get clean'
        "${as_root[@]}" mv "$base.partial" "$base"
    fi
    "${as_root[@]}" cp -a "$base" "$1"
}
