name: Lint and tests

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: Lint and tests
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      CONTEXTBENCH_DATA: ${{ github.workspace }}/vendor/contextbench
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: 0 # .ci/checks/install.sh clones the checkout.
      # The last version is python3. Harbor needs the first.
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: |
            3.12
            3.11
      # Ubuntu's AppArmor denies bubblewrap the user namespace that it needs.
      - name: Set up bubblewrap
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
      # Ubuntu's package is a snap, which cannot read the tests' /tmp. The runner comes with a plain build.
      - name: Check for Chromium
        run: chromium --version
      - name: Fetch Context-Bench
        run: |
          python3 -m venv .venv
          .venv/bin/pip install -q -c constraints.txt -e .
          .venv/bin/contextbench fetch
      - name: Run every check
        run: .ci/run
