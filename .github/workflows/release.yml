name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked
      - run: .ci/try-install --debug

  build:
    strategy:
      matrix:
        include:
          # The oldest runners, since a build needs the glibc that it was made on.
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --locked --release --bin gm
      - run: test "v$(target/release/gm --version | cut -d' ' -f2)" = "$GITHUB_REF_NAME"
      - run: target/release/gm demo
      - run: .ci/pack target/release/gm "$TARGET" dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
        env:
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  # Windows gets the Linux build, in WSL.
  windows:
    needs: build
    runs-on: windows-2025
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: x86_64-unknown-linux-gnu
      - run: wsl --install --distribution Ubuntu-24.04 --no-launch
      - run: |
          $server = Start-Process python -ArgumentList '-m', 'http.server', '8123', '--bind', '127.0.0.1' -PassThru
          Start-Sleep 5
          try { ./install.ps1 -ReleaseUrl http://127.0.0.1:8123 } finally { Stop-Process -Id $server.Id }
          wsl --exec sh -c '~/.local/bin/gm demo'

  publish:
    needs: [check, build, windows]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
