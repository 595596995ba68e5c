#!/usr/bin/env bash
# Installs the tools that gm is measured beside into the directory named, running no install script of theirs.
# Needs Debian with its `taskwarrior`, `time` and `faketime`, npm, micromamba, Python 3.10 or later, and a release build of gm.
set -euo pipefail
gm="$(dirname "$(realpath "$0")")/../target/release/gm"
mkdir -p "${1:?usage: install-peers.sh DIR}"/{npm,npm-tm,mono,deb}
cd "$1"
npm install --prefix npm --ignore-scripts backlog.md@1.52.0 @colbymchenry/codegraph@1.6.1 pyright@1.1.414
npm install --prefix npm-tm --ignore-scripts --omit=optional task-master-ai@0.43.1
npm install --prefix mono --ignore-scripts turbo@2.11.18
python3 -m venv venv
venv/bin/pip install 'semble[mcp]==0.7.0' tokenizers==0.23.3 kingfisher-bin==2.14.0
python3 -m venv venv-beads
venv-beads/bin/pip install beads-mcp==1.3.2
micromamba create --yes --prefix "$PWD/conda" --channel conda-forge ripgrep=15.2.0 gopls
(cd deb && apt-get download codesearch linux-source-6.1 && for file in *.deb; do dpkg-deb --extract "$file" root; done)

venv/bin/pip download --no-deps --no-binary django django==5.2.7
tar -xzf django-5.2.7.tar.gz
tar -xJf deb/root/usr/src/linux-source-6.1.tar.xz
(
    cd linux-source-6.1
    # Debian's copy ignores everything but its own packaging.
    sed -i '\#^/\*$#d; \#^!/debian/$#d' .gitignore
    git init --quiet
    git add --all
    git -c user.name=gm -c user.email=gm@example.invalid commit --quiet --message Linux
)

GM_HOME="$PWD/gm-home" "$gm" models fetch
HF_HUB_DISABLE_TELEMETRY=1 venv/bin/hf download minishlab/potion-code-16M-v2 --local-dir semble-model ||
    echo "semble's own model could not be had. Put another model2vec model in $PWD/semble-model." >&2
