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
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        postgres: [14, 15, 16, 17, 18]
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95.0 && rustup component add clippy rustfmt
      # The runner's own PostgreSQL would be upgraded along the way, which make refuses to do.
      - run: sudo apt-get update && sudo apt-get install --yes postgresql-16 postgresql-server-dev-16
      - uses: mamba-org/setup-micromamba@v2
      - run: make test VERSIONS=${{ matrix.postgres }}
        shell: bash -el {0}
