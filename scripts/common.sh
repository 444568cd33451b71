# shellcheck shell=bash disable=SC2034 # the scripts that source this file use its variables
# Shared by the scripts in this folder, which then run in the project's root. Several may run at
# once, as in CI, so whatever installs or builds takes a lock.
set -euo pipefail

caller_dir=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
build_dir=$root/build
python_linters=$root/build-linters
mcp_node=$root/build-node/bin/node
# Debian's own, because its python3-* packages are invisible to any other.
python=${HOSTCALL_PYTHON:-/usr/bin/python3}

python_flags=(-DHOSTCALL_PYTHON=ON -DPython_EXECUTABLE="$python")

build_packages=(
    gcc libc6-dev cmake ninja-build pkg-config
    libuv1-dev libmsgpack-dev libsodium-dev libutf8proc-dev libpcre2-dev libcurl4-openssl-dev
    libseccomp-dev libstemmer-dev libmicrohttpd-dev libhttp-parser-dev bubblewrap python3
)
test_packages=(
    libcmocka-dev python3-dev python3-pytest python3-pytest-xdist python3-numpy python3-pandas
    media-types netbase python3-matplotlib python3-pil tzdata
    binutils ccache git busybox-static mksh yash iproute2 jq esbuild openssl curl
)
bench_packages=(python3-ipykernel)
install_test_packages=(
    abigail-tools clang g++ dpkg-dev file groff-base man-db
)
# From conda-forge, for tests/frameworks.
langchain_packages=(
    python=3.11 pytest langchain=1.2 langgraph=1.1 pydantic=2 opentelemetry-sdk=1 ipykernel anyio
    pandas matplotlib-base fastapi-core httpx
)
openai_agents_packages=(python=3.11 pytest openai-agents=0.10 fastmcp=3.1)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints a path that the user gave as one that holds in any directory.
absolute() {
    (cd "$caller_dir" && realpath -m -- "$1")
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    have dpkg-query || return 0 # elsewhere, CMake names what it lacks
    local installed package missing=() as_root=()
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        [[ $installed$'\n' == *"installed $package"$'\n'* &&
            $installed$'\n' != *"-installed $package"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    local remedy="as root, run: apt-get install ${missing[*]}"
    if ((EUID != 0)); then
        have sudo || die "packages are missing and there is no sudo; $remedy"
        as_root=(sudo)
    fi
    say "installing Debian packages${as_root[*]:+ with sudo}: ${missing[*]}"
    local apt=(flock --close "$root/scripts" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update >&2 || say "cannot update the package lists; trying the old ones"
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
        die "the packages could not be installed; $remedy"
}

# Installs the package $2 unless the command $1 is there, from whatever source.
need_command() {
    have "$1" || need_packages "$2"
    have "$1" || die "$1 is missing; install it and put it on PATH"
}

# Makes the folder $1 an environment with the conda-forge packages that follow, unless it is one.
need_conda_packages() {
    local folder=$1
    shift
    flock 9
    [[ -f $folder/packages && $(<"$folder/packages") == "$*" ]] && return
    have micromamba || die "micromamba is missing; it is needed to get $* from conda-forge"
    say "installing $* from conda-forge into $folder"
    rm -rf -- "$folder"
    micromamba create -qy -p "$folder" --override-channels -c conda-forge "$@" >&2 ||
        die "the packages could not be installed"
    echo "$*" >"$folder/packages"
} 9<"$(dirname "$1")"

# For the qemu sandbox: QEMU, and Debian's generic kernel unpacked in build-kernel/. Installing the
# kernel would change how this machine boots.
need_virtual_machine() {
    local folder=$root/build-kernel package
    need_packages qemu-system-x86 xz-utils zstd
    flock 9
    [[ -d $folder ]] && return
    package=$(apt-cache depends linux-image-amd64 | grep -om1 'linux-image-[0-9].*') ||
        die "apt knows no kernel; run apt-get update, or unpack a kernel's package into $folder"
    say "unpacking $package into $folder"
    rm -rf -- "$folder.part"
    mkdir "$folder.part"
    (cd "$folder.part" && apt-get -qq download "$package" >&2 && dpkg-deb -x ./*.deb . && rm ./*.deb) ||
        die "$package could not be fetched; run apt-get update"
    mv -- "$folder.part" "$folder"
} 9<"$root/scripts/common.sh"

need_python_linters() {
    have ruff && have mypy && return
    need_conda_packages "$python_linters" python=3.11 ruff=0.16 mypy=2.3
    PATH=$PATH:$python_linters/bin
}

# Installs what the lock file in the folder $1 names.
need_npm_packages() {
    need_command node nodejs
    need_command npm npm
    flock 9
    if [[ ! $1/node_modules/.package-lock.json -nt $1/package-lock.json ]]; then
        say "installing packages from npm into $1/node_modules"
        (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
    fi
} 9<"$1/package.json"

need_node_tools() {
    need_npm_packages scripts/eslint
}

# The official MCP conformance suite needs Node 22, and Debian 12 has 18.
need_mcp_node() {
    (($(node -p 'parseInt(process.versions.node)') >= 22)) ||
        need_conda_packages "${mcp_node%/bin/node}" nodejs=22
}

need_mcp_peers() {
    need_npm_packages tests/mcp && need_mcp_node
}

# Whether the build directory $1 was configured with the -DNAME=VALUE flags that follow.
is_configured() {
    local settings flag
    [[ -f $1/build.ninja ]] || return
    settings=$(sed -E 's/^([^:]*):[A-Z]+=/-D\1=/' "$1/CMakeCache.txt")
    for flag in "${@:2}"; do
        [[ $settings$'\n' == *$'\n'"$flag"$'\n'* ]] || return
    done
}

# Configures the build directory $1 with the CMake flags that follow.
configure() {
    local dir=$1 first_time=()
    shift
    mkdir -p "$dir"
    # Configuring again would replace files that running tests read. ninja does it if it must.
    if is_configured "$dir" "$@"; then
        compile "$dir" --target build.ninja
        return
    fi
    if [[ ! -f $dir/CMakeCache.txt ]]; then
        first_time=(-G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo)
        if have ccache && [[ -w ${CCACHE_DIR:-${HOME:-}} ]]; then
            first_time+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache)
        fi
    fi
    flock "$dir" cmake -S "$root" -B "$dir" --log-level=WARNING "${first_time[@]}" "$@" >/dev/null
}

# Builds in the directory $1, and shows the compiler's output only if that fails.
compile() {
    local output
    output=$(flock "$1" cmake --build "$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        die "the build failed"
    }
}
