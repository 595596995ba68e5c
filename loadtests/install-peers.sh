#!/usr/bin/env bash
# Installs the tools that gm is measured beside into the directory named, running no install script of theirs.
# Needs npm, Python 3.10 or later, and Taskwarrior from the system's packages.
set -euo pipefail
mkdir -p "${1:?usage: install-peers.sh DIR}"/{npm,npm-tm}
cd "$1"
npm install --prefix npm --ignore-scripts backlog.md@1.52.0 @colbymchenry/codegraph@1.6.1
npm install --prefix npm-tm --ignore-scripts --omit=optional task-master-ai@0.43.1
python3 -m venv venv
venv/bin/pip install 'semble[mcp]==0.7.0' tokenizers==0.23.3 kingfisher-bin==2.14.0
python3 -m venv venv-beads
venv-beads/bin/pip install beads-mcp==1.3.2
venv/bin/pip download --no-deps --no-binary django django==5.2.7
tar -xzf django-5.2.7.tar.gz
