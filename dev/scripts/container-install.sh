#!/bin/sh
# The Dockerfile's second step: installs the .deb from dist/, and checks that the server can use it.
set -eu
dpkg --install "$(dirname "$0")/../../dist/postgresql-$PG_MAJOR-geoprefix_"*.deb

bin="/usr/lib/postgresql/$PG_MAJOR/bin"
data=$(runuser -u postgres -- mktemp -d)
trap 'rm -rf "$data"' EXIT
cd "$data"
runuser -u postgres -- "$bin/initdb" --no-sync --auth=reject "$data" >/dev/null
# A single-user server listens on no socket.
runuser -u postgres -- "$bin/postgres" --single -D "$data" -c exit_on_error=on <<'SQL'
CREATE EXTENSION geoprefix;
SELECT zkey(13.405, 52.52) <-> zkey(2.3522, 48.8566) AS meters;
SQL
