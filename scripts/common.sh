# shellcheck shell=bash
# What the scripts share: installing packages and building.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${PMU_BUILD_DIR:-$source_dir/build}
[[ $build_dir == /* ]] || build_dir=$PWD/$build_dir
export PMU_CACHE_DIR=${PMU_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pmu-exporter}
export PATH=$PATH:/usr/sbin:/sbin:$PMU_CACHE_DIR/programs/usr/bin

# shellcheck source=scripts/packages.sh
source "$source_dir/scripts/packages.sh"

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# as_root REASON COMMAND...
as_root() {
    local reason=$1
    shift
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "$reason takes root, and there is no sudo"
        sudo "$@"
    fi
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

is_available() {
    [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]
}

# first_package TEST "a|b": prints the first of the alternatives that passes the test.
first_package() {
    local name
    for name in ${2//|/ }; do
        if "$1" "$name"; then
            echo "$name"
            return
        fi
    done
    return 1
}

refresh_package_lists() {
    [[ -z ${lists_are_fresh:-} ]] || return 0
    lists_are_fresh=1
    # One dead third-party source must not stop us: a real lack shows when installing.
    as_root "updating the package lists" apt-get -qq update >&2 ||
        say "some package lists are out of date"
}

# Installs those of the packages that are missing. Needs no privilege when none is.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "no apt-get here: docs/install.md lists what has to be installed"
        return
    fi
    local wanted name missing=() names=()
    for wanted; do
        first_package is_installed "$wanted" >/dev/null || missing+=("$wanted")
    done
    # An optional package alone is worth an update only if the lists already know it.
    for wanted in "${missing[@]}"; do
        if [[ $wanted != *'|' ]] || first_package is_available "$wanted" >/dev/null; then
            refresh_package_lists
        fi
    done
    for wanted in "${missing[@]}"; do
        if name=$(first_package is_available "$wanted"); then
            names+=("$name")
        elif [[ $wanted != *'|' ]]; then
            die "apt knows no package $wanted; on Ubuntu, enable the universe component"
        fi
    done
    ((${#names[@]})) || return 0
    say "installing ${names[*]}"
    as_root "installing packages" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends --no-remove \
        "${names[@]}" >&2
}

# unpack_programs NAME...: puts on PATH programs whose package would start a service if it were
# installed. Each comes from the package of its name, or with one that is named before it.
unpack_programs() {
    command -v apt-get >/dev/null || return 0
    local name folder=$PMU_CACHE_DIR/programs
    for name; do
        ! command -v "$name" >/dev/null || continue
        say "unpacking $name into $folder"
        refresh_package_lists
        mkdir -p "$folder"
        (cd "$folder" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$name" &&
            dpkg-deb -x "$name"_*.deb . && rm "$name"_*.deb) >&2
    done
}

# configure DIR FLAG...: PMU_CMAKE_FLAGS adds to the flags.
configure() {
    local dir=$1 flags
    shift
    read -ra flags <<<"${PMU_CMAKE_FLAGS:-}"
    # Unlike -G, the variable leaves a folder that was made for another generator alone.
    if command -v ninja >/dev/null; then
        export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
    fi
    cmake -S "$source_dir" -B "$dir" --log-level=WARNING "${flags[@]}" "$@" >/dev/null
}

# build DIR FLAG...
build() {
    say "building in $1"
    configure "$@"
    cmake --build "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" >&2
}

# Under sudo, root's files in the user's checkout would stop their next build.
hand_back_build() {
    if ((EUID == 0)) && [[ -n ${SUDO_UID:-} && -d $build_dir ]] &&
        [[ -n $(find "$source_dir" -prune -user "$SUDO_UID") ]]; then
        chown -R "$SUDO_UID:${SUDO_GID:-}" "$build_dir"
    fi
}
trap hand_back_build EXIT

failed_steps=()

# step NAME COMMAND...: runs the command under `set -e`, and goes on if it fails.
step() {
    local name=$1 began=$SECONDS status
    shift
    say "$name"
    set +e
    (
        set -e
        "$@"
    )
    status=$?
    set -e
    ((status == 0)) || failed_steps+=("$name")
    say "$name took $((SECONDS - began)) s"
}

finish_steps() {
    ((${#failed_steps[@]} == 0)) || die "failed:$(printf ' [%s]' "${failed_steps[@]}")"
}
