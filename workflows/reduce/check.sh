
# Prints the figure of one side, or else why there is none.
measure() {
    if (cd "$here/$folder" && "$1_build" "$input" "$work/$1") >"$work/log" 2>&1; then
        [ "$metric" = status ] && echo built && return
        grep -A2 -Fx -- "ptxas info    : Function properties for $entry" "$work/log" >"$work/figures" || echo 'no kernel'
        [ -s "$work/figures" ] && grep -o "[0-9]* $label" "$work/figures" | awk '{ n = $1 } END { print n + 0 }'
    else
        # Line numbers and the file's name change as the input shrinks; the complaint must not.
        echo "failed ($?): $(grep -m1 -iE 'error|fatal' "$work/log" | sed -E 's/.*([Ee]rror|[Ff]atal)[^:]*: *//')"
    fi
}

here=$(cd "$(dirname "$0")" && pwd)
# A reducer runs this in a folder with its own copy of the input.
input=${1:-$([ -f "$name" ] && echo "$name" || echo "$here/$name")}
input=$(cd "$(dirname "$input")" && pwd)/$(basename "$input")
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT

old=$(measure old)
new=$(measure new)
printf '%s\nold: %s\nnew: %s\n' "$metric" "$old" "$new"
if [ "$metric" = status ]; then
    [ "$old" != "$new" ] && [ "$old" = "${old_outcome:-$old}" ] && [ "$new" = "${new_outcome:-$new}" ]
else
    case $old$new in *[!0-9]*) exit 1 ;; esac
    [ $((least > 0 ? new - old >= least : new - old <= least)) = 1 ]
fi
