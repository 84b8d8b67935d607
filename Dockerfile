# The official postgres image, with geoprefix installed:
#
#   docker build --build-arg PG_MAJOR=17 --tag geoprefix:17 .
#
# Each step is a script, so that it can also be run on a Debian machine with no container engine.
ARG PG_MAJOR=18
ARG DEBIAN_RELEASE=bookworm

FROM rust:1.95-slim-${DEBIAN_RELEASE} AS rust

FROM postgres:${PG_MAJOR}-${DEBIAN_RELEASE} AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
WORKDIR /usr/src/geoprefix
COPY . .
RUN dev/scripts/container-build.sh

# `docker build --target packages --output dist .` gives the .deb and the tarball alone.
FROM scratch AS packages
COPY --from=build /usr/src/geoprefix/dist /

FROM postgres:${PG_MAJOR}-${DEBIAN_RELEASE}
RUN --mount=from=build,source=/usr/src/geoprefix,target=/mnt /mnt/dev/scripts/container-install.sh
