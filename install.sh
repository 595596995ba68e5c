#!/bin/sh
# Installs a release of gm for this machine, after checking it against its sha256 file.
#   GM_RELEASE_URL  the folder that holds the release's files; the copy in a release knows its own
#   GM_INSTALL_DIR  where gm goes; ~/.local/bin by default
set -eu

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

main() {
    own_release=""
    release="${GM_RELEASE_URL:-$own_release}"
    [ -n "$release" ] || fail "set GM_RELEASE_URL, or use the install.sh that comes with a release"
    case "$(uname -s) $(uname -m)" in
    "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
    "Linux aarch64" | "Linux arm64") target=aarch64-unknown-linux-gnu ;;
    "Darwin x86_64") target=x86_64-apple-darwin ;;
    "Darwin arm64") target=aarch64-apple-darwin ;;
    *) fail "there is no build for $(uname -sm); on Windows, use install.ps1" ;;
    esac
    archive="gm-$target.tar.gz"
    folder="${GM_INSTALL_DIR:-$HOME/.local/bin}"
    mkdir -p "$folder"
    # Beside its place, so that one rename replaces a gm that is running.
    scratch="$(mktemp -d "$folder/.gm-install.XXXXXX")"
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' HUP INT TERM

    for file in "$archive" "$archive.sha256"; do
        curl --fail --silent --show-error --location --proto-redir =https --output "$scratch/$file" "${release%/}/$file" ||
            fail "cannot download $file; nothing was installed"
    done
    read -r expected _ <"$scratch/$archive.sha256" || true
    actual="$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$scratch/$archive")"
    [ "${actual%% *}" = "$expected" ] || fail "$archive does not match its sha256; nothing was installed"

    tar -xzf "$scratch/$archive" -C "$scratch" gm
    version="$("$scratch/gm" --version)" || fail "that build does not run here; build gm with cargo instead"
    mv -f "$scratch/gm" "$folder/gm"
    echo "Installed $version as $folder/gm."
    case ":$PATH:" in
    *":$folder:"*) ;;
    *) echo "Add $folder to PATH." ;;
    esac
    echo "Next: gm register"
}

# Nothing runs from a download that was cut short.
main
