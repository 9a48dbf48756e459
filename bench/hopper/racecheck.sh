#!/bin/bash
# What compute-sanitizer's racecheck says of the planted bugs of tests/sim/hopper/pipeline.cu. It needs an H100 and nvcc.
# Usage: racecheck.sh FOLDER, which keeps the program and the logs.
# Bug 0 is the right kernel. Bugs 1, 4 and 5 are deadlocks, and are left out.
set -eu
folder=$1
bugs=(0 2 3 6 7 8 9 10 11 12 13 14)

[ -x "$folder/racecheck" ] ||
    nvcc -gencode arch=compute_90a,code=sm_90a -lineinfo "$(dirname "$0")/racecheck.cu" -lcuda -o "$folder/racecheck"
for bug in "${bugs[@]}"; do
    timeout -k 1 24 compute-sanitizer --tool racecheck "$folder/racecheck" "$bug" >"$folder/$bug.log" 2>&1 &
done
wait
for bug in "${bugs[@]}"; do
    echo "bug $bug: $(grep -h 'SUMMARY\|launch ended' "$folder/$bug.log" | sort -u | tr -d = | paste -sd ';')"
done
