#!/usr/bin/env bash
# Fuzzes every parser, and the reader of B-tree pages. Usage: dev/scripts/fuzz.sh [SECONDS_PER_TARGET]
set -euo pipefail
cd "$(dirname "$0")/../.."
command -v cargo-fuzz >/dev/null || cargo install cargo-fuzz --locked

for target in shape_text binary small_text wkb polyline btree postgis; do
    corpus=target/fuzz/corpus/$target
    mkdir -p "$corpus"
    split --lines=1 core/fuzz/seeds.txt "$corpus/seed-"
    # The seeds that are hexadecimal WKB also serve as bytes.
    # shellcheck disable=SC2016  # split sets FILE for its filter.
    grep -E '^0[01][0-9A-F]+$' core/fuzz/seeds.txt |
        split --lines=1 --filter='basenc --base16 --decode >"$FILE"' - "$corpus/wkb-"
    # The core has no unsafe code for a sanitizer to check, and stable Rust has no sanitizers.
    cargo fuzz run --fuzz-dir core/fuzz --sanitizer none --debug-assertions \
        --target-dir target/fuzz "$target" "$corpus" \
        -- -max_total_time="${1:-600}" -max_len=1024 -timeout=10
done
