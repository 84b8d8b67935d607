name: release

# A tag such as v0.2.0 makes a draft release. A run by hand only keeps the packages as artifacts.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        postgres: [14, 15, 16, 17, 18]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    env:
      PG_MAJOR: ${{ matrix.postgres }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq --raw-output .version META.json)"
      - name: Build the image, which installs the package and runs a query
        run: docker build --build-arg PG_MAJOR .
      - name: Copy the packages out of that build
        run: docker build --build-arg PG_MAJOR --target packages --output dist .
      - uses: actions/upload-artifact@v4
        with:
          name: postgresql-${{ matrix.postgres }}-${{ runner.arch }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: postgresql-*
          merge-multiple: true
      - run: sha256sum -- *.deb *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
