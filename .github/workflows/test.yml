name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      HANDBELL_TEST_DESKTOP: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
          cache-dependency-path: "**/package-lock.json"
      - run: npm run lint

      - name: Install micromamba, which fetches code-server
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      # As root, which installs what is missing and lets tests act as a second user. Ubuntu restricts user namespaces.
      - name: Test on Linux
        if: runner.os == 'Linux'
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo env "PATH=$RUNNER_TEMP/bin:$PATH" HANDBELL_TEST_DESKTOP=1 xvfb-run -a npm test

      - if: runner.os == 'macOS'
        run: brew install ripgrep
      # scripts/suites.mjs chooses the files.
      - name: Test on macOS or Windows
        if: runner.os != 'Linux'
        run: npm test

      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: screenshots-${{ matrix.os }}
          path: test-results/
          if-no-files-found: ignore
