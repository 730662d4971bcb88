#!/usr/bin/env bash
# Checks this repository's workflows, and the one that `contextbench init` writes, with actionlint and zizmor.
set -euo pipefail
cd "$(dirname "$0")/../.."
actionlint=1.7.12
shellcheck=0.11.0
zizmor=1.33.1
tools="$PWD/.venv-workflows"

if [ ! -x "$tools/actionlint-$actionlint/bin/actionlint" ]; then
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$tools/actionlint-$actionlint" -c conda-forge \
      "actionlint=$actionlint" "shellcheck=$shellcheck"
  elif command -v go >/dev/null; then
    # A GitHub runner has Go and shellcheck.
    GOTOOLCHAIN=auto GOBIN="$tools/actionlint-$actionlint/bin" \
      go install "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint"
  else
    echo "actionlint needs micromamba or Go to be installed" >&2
    exit 1
  fi
fi
if [ ! -x "$tools/zizmor-$zizmor/bin/zizmor" ]; then
  python3 -m venv --clear "$tools/zizmor-$zizmor"
  "$tools/zizmor-$zizmor/bin/pip" install -qq "zizmor==$zizmor"
fi

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
contextbench="$PWD/.venv/bin/contextbench"
(cd "$scratch" && "$contextbench" init >/dev/null)

workflows=(.github/workflows/*.yml "$scratch/.github/workflows/evals.yml")
PATH="$tools/actionlint-$actionlint/bin:$PATH" actionlint "${workflows[@]}"
"$tools/zizmor-$zizmor/bin/zizmor" --quiet --offline --strict-collection --persona=pedantic "${workflows[@]}"
