#!/usr/bin/env bash
# Usage: check_install.sh WHEEL_OR_URL PYTHON...
# For each interpreter, installs the package in a clean environment outside the checkout, and runs
# smoke_test.py there with no network.
set -euo pipefail

package=$1
shift
smoke_test="$(cd "$(dirname "$0")" && pwd)/smoke_test.py"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

offline=(unshare --map-root-user --net)
if ! "${offline[@]}" true 2>/dev/null; then
    echo "No network namespace is available, so only Python's sockets are blocked."
    offline=(env)
fi

for python in "$@"; do
    "$python" -m venv --clear "$scratch/venv"
    "$scratch/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$package"
    (cd "$scratch" && "${offline[@]}" venv/bin/python -I "$smoke_test")
done
