#!/bin/sh
# Runs the suite with the SUT on a Jetson. Every argument goes to
# "tierloop run --tier 2". TIER2_HOST, or bench.host in the configuration,
# names the board; "localhost" means this machine.
#
#   ./jetson/run-tier2.sh --fc-adapter ardupilot --vio-strategy okvis2 --duration 5min
set -eu

root=$(cd -P -- "$(dirname -- "$0")" && cd -P .. && pwd)

if [ -d "$root/cmd/tierloop" ] && command -v go >/dev/null 2>&1; then
	# In a checkout, never run a binary that is older than the source.
	(cd "$root" && CGO_ENABLED=0 go build -o bin/tierloop ./cmd/tierloop) || exit 3
fi

for tierloop in "$root/bin/tierloop" "$root/tierloop" "$(command -v tierloop || true)"; do
	if [ -f "$tierloop" ] && [ -x "$tierloop" ]; then
		exec "$tierloop" run --tier 2 "$@"
	fi
done

echo "run-tier2.sh: tierloop is not in $root/bin, in $root or on PATH: install it first" >&2
exit 2
