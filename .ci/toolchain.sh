# shellcheck shell=bash
# Sourced by the scripts that need a standard library other than the host's prebuilt one.
# rustup supplies it where it can. Elsewhere it is built from conda-forge's copy of its source.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/threadwell
mkdir -p "$cache"

# Runs a command in which `cargo -Zbuild-std` works.
with_std_source() (
    export RUSTC_BOOTSTRAP=1
    if ! rustup --quiet component add rust-src; then
        version=$(rustc --version | cut -d' ' -f2)
        sysroot=$cache/sysroot-$version
        [[ -x $sysroot/rustc ]] || make_sysroot "$sysroot" "$version"
        # clippy reads the one, and cargo the other.
        export SYSROOT=$sysroot RUSTC=$sysroot/rustc
    fi
    "$@"
)

# make_sysroot FOLDER VERSION
# Makes a sysroot of links to the toolchain's own, which stays untouched, and adds the source.
make_sysroot() {
    local own
    own=$(rustc --print sysroot)
    rm -rf "$1"
    micromamba create --quiet --yes --no-deps --prefix "$1" --channel conda-forge "rust-src=$2"
    cp -rsn "$own/lib" "$1"
    printf '#!/bin/sh\nexec "%s" --sysroot "%s" "$@"\n' "$own/bin/rustc" "$1" >"$1/rustc"
    chmod +x "$1/rustc"
}

# cargo_for TARGET COMMAND [ARGUMENT...]
cargo_for() {
    local target=$1 command=$2 crates=std
    shift 2
    echo "== cargo $command for $target"
    if rustup --quiet target add "$target"; then
        cargo "$command" --target "$target" "$@"
    else
        [[ $target != *-none-* ]] || crates=core,alloc
        with_std_source cargo "$command" --target "$target" -Zbuild-std=$crates "$@"
    fi
}
