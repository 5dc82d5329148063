# shellcheck shell=bash
# Sourced by the scripts that need a standard library other than the host's prebuilt one.

# Runs a command in which `cargo -Zbuild-std` works.
with_std_source() {
    rustup --quiet component add rust-src
    RUSTC_BOOTSTRAP=1 "$@"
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
