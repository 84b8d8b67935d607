#!/bin/sh
# The harness installs everything else, but it needs Python to run.
set -eu

if ! python3 -c 'import json' 2>/dev/null && command -v apt-get >/dev/null; then
    echo "==> Installing python3 with apt-get" >&2
    [ "$(id -u)" -eq 0 ] || set -- sudo
    set -- "$@" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq
    "$@" update
    "$@" install --yes --no-install-recommends python3
fi

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    echo "error: install Python 3.10 or later as python3" >&2
    exit 1
fi
