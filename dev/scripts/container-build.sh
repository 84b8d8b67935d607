#!/bin/sh
# The Dockerfile's first step: builds the packages in dist/, for the image's PostgreSQL $PG_MAJOR.
set -eu
cd "$(dirname "$0")/../.."
export DEBIAN_FRONTEND=noninteractive

apt-get update
# An image is often older than the newest minor release. Use its own headers while apt still has
# them. Otherwise take the newest: container-install.sh checks that the server loads the result.
headers="postgresql-server-dev-$PG_MAJOR"
release=$(dpkg-query --show --showformat='${Version}' "postgresql-$PG_MAJOR")
if apt-get install --simulate "$headers=$release" >/dev/null 2>&1; then
    headers="$headers=$release"
fi
# Left to itself, apt would upgrade the server too, since it has the same source package.
apt-get install --yes --no-install-recommends -oAPT::Get::Upgrade-By-Source-Package=false \
    ca-certificates make "$headers"

make package PG_CONFIG="/usr/lib/postgresql/$PG_MAJOR/bin/pg_config"
