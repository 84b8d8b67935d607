name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # 16 is the version whose source Ubuntu packages.
        postgres: [14, 15, 16-assert, 17, 18]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # The earlier releases are built from the history.
      - run: rustup default 1.95.0 && rustup component add clippy rustfmt
      # The runner's own PostgreSQL would be upgraded along the way, which make refuses to do.
      - run: sudo apt-get update && sudo apt-get install --yes postgresql-16 postgresql-server-dev-16
      - uses: mamba-org/setup-micromamba@v2
      - run: make test VERSIONS=${{ matrix.postgres }}
        shell: bash -el {0}

  # The oldest and the newest version with assertions too, which Ubuntu has no source package for.
  assertions:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        postgres: [14, 18]
    steps:
      - uses: actions/checkout@v4
        with:
          path: geoprefix
      - uses: actions/checkout@v4
        with:
          repository: postgres/postgres
          ref: REL_${{ matrix.postgres }}_STABLE
          path: postgres
      - run: rustup default 1.95.0
      - run: sudo apt-get update && sudo apt-get install --yes bison flex libicu-dev libreadline-dev pkg-config zlib1g-dev
      - name: Build PostgreSQL and its contrib modules with assertions
        working-directory: postgres
        run: |
          ./configure --prefix="$RUNNER_TEMP/pgsql" --enable-cassert --enable-debug
          make --jobs="$(nproc)" world-bin
          make install-world-bin
      # The test of pg_upgrade fetches an older server.
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-postgres PG_CONFIG="$RUNNER_TEMP/pgsql/bin/pg_config"
        working-directory: geoprefix
        shell: bash -el {0}
