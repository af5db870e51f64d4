# What .ci/platforms checks under emulation, on real machines and with torch.
name: platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  commands:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -c constraints.txt ".[train,web]"
      - run: python tests/install/use_commands.py
