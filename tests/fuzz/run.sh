#!/bin/bash
# Usage: run.sh SECONDS FUZZER...
# With an empty SECONDS, each fuzzer tries the same inputs every time. With a number it runs that
# long, and goes on from what its earlier long runs learnt.
set -euo pipefail

here=$(dirname "$0")
runs=20000

fuzz() {
    local seconds=$1 program=$2 name=${2##*/} corpus=$2.corpus
    local options=(-max_len=2048 -timeout=60 "-artifact_prefix=$program-")
    if [ -n "$seconds" ]; then
        options+=("-max_total_time=$seconds" -entropic_scale_per_exec_time=1)
    else
        corpus=$program.brief
        rm -rf "$corpus"
        # libFuzzer borrows the values that it sees compared, and some of those are addresses.
        options+=(-seed=1 "-runs=$runs" -reload=0 -use_cmp=0)
    fi
    [ ! -e "$here/$name.dict" ] || options+=("-dict=$here/$name.dict")
    mkdir -p "$corpus"
    if "$program" "${options[@]}" "$corpus" "$here/seeds/$name" >"$program.log" 2>&1; then
        echo "passed $name: $(grep -a '^Done ' "$program.log")"
    else
        echo "FAILED $name: see $program.log"
        grep -av '^#[0-9]\|fuzzer::\|^0x' "$program.log" | tail -n 80 >&2
    fi
}

seconds=$1
shift
export here runs
export -f fuzz
results=$(printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$@"' fuzz "$seconds" | sort)
passed=$(grep -c '^passed' <<<"$results" || true)
echo "$results"
echo "$passed passed, $(($# - passed)) failed"
[ "$passed" -eq $# ]
