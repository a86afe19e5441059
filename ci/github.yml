# The blackbox suite on GitHub Actions, as .github/workflows/tierloop.yml.
# Set the repository variables HARNESS_GIT (the git URL of tierloop) and
# HARNESS_REF (its tag or commit), and the secret HARNESS_TOKEN if that URL is
# private. tierloop.yaml binds the SUT and its data.
name: tierloop

on:
  pull_request:
  push:
    branches: [dev, stage, main]
    tags: [v*]
  workflow_dispatch:
    inputs:
      pattern:
        description: Run only the scenarios that match (-k)
        type: string
      full:
        description: Run the specified lengths (--full)
        type: boolean

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PATTERN: ${{ inputs.pattern }}
  FULL: ${{ inputs.full || github.ref_type == 'tag' }}

jobs:
  harness:
    runs-on: ubuntu-24.04
    steps:
      - name: Fetch tierloop
        env:
          HARNESS_GIT: ${{ vars.HARNESS_GIT }}
          HARNESS_REF: ${{ vars.HARNESS_REF }}
          HARNESS_TOKEN: ${{ secrets.HARNESS_TOKEN }}
        run: |
          git config --global credential.helper '!printf "username=x-access-token\npassword=%s\n" "$HARNESS_TOKEN" #'
          git clone "${HARNESS_GIT:?set this repository variable to the git URL of tierloop}" source
          git -C source checkout "${HARNESS_REF:?set this repository variable to a tag or commit of tierloop}"
      - uses: actions/setup-go@v6
        with:
          go-version-file: source/go.mod
          cache-dependency-path: source/go.sum
      - name: Build tierloop
        run: |
          make -C source install PREFIX="$PWD/harness"
          tar -czf harness.tgz harness
      - uses: actions/upload-artifact@v6
        with:
          name: harness
          path: harness.tgz
          overwrite: true
          retention-days: 1

  tier1:
    needs: harness
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        build_kind: [production, research]
        fc_adapter: [ardupilot, inav]
        vio_strategy: [okvis2, klt_ransac, vins_mono]
        shard: [1] # to split each cell further, list 1 to N and set SHARDS to N
        exclude:
          - build_kind: production
            vio_strategy: vins_mono
    env:
      BUILD_KIND: ${{ matrix.build_kind }}
      FC_ADAPTER: ${{ matrix.fc_adapter }}
      VIO_STRATEGY: ${{ matrix.vio_strategy }}
      SHARD: ${{ matrix.shard }}
      SHARDS: 1
      RUN_ID: ${{ matrix.build_kind }}-${{ matrix.fc_adapter }}-${{ matrix.vio_strategy }}-${{ matrix.shard }}-of-${{ github.run_number }}
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          lfs: true
      - &ffmpeg
        name: Install ffmpeg, which reads flight videos
        run: command -v ffmpeg || { sudo apt-get update && sudo apt-get install -y ffmpeg; }
      - &download
        uses: actions/download-artifact@v7
        with:
          name: harness
          path: ${{ runner.temp }}
      - &install
        name: Install tierloop
        run: |
          tar -xzf "$RUNNER_TEMP/harness.tgz" -C "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/harness/bin" >> "$GITHUB_PATH"
      - &firmware
        name: Get the real firmware
        # A machine whose C library is too old for the firmware takes it from an image.
        run: tierloop sitl pull "$FC_ADAPTER" || tierloop sitl pull "$FC_ADAPTER" --base debian:13-slim
      - name: Run
        run: tierloop run --tier 1 --require-real --shard "$SHARD/$SHARDS" -k "$PATTERN" --full="$FULL"
      # A failed run is uploaded too, but never one that may hold a secret. The
      # archive keeps the hidden and oddly named files that the manifest lists.
      - &pack
        name: Pack
        id: pack
        if: ${{ !cancelled() }}
        run: |
          tierloop verify --scanned "e2e-results/run-$RUN_ID"
          tar -czf "run-$RUN_ID.tgz" -C e2e-results "run-$RUN_ID"
      - &upload
        uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.pack.outcome == 'success' }}
        with:
          name: run-${{ env.RUN_ID }}
          path: run-${{ env.RUN_ID }}.tgz
          compression-level: 0
          overwrite: true

  merge:
    needs: tier1
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        build_kind: [production, research]
    env:
      RUN_ID: tier1-${{ matrix.build_kind }}-${{ github.run_number }}
    steps:
      - *download
      - *install
      - uses: actions/download-artifact@v7
        with:
          pattern: run-${{ matrix.build_kind }}-*
          path: parts
          merge-multiple: true
      - name: Merge
        run: |
          for archive in parts/*.tgz; do tar -xzf "$archive" -C parts; done
          tierloop merge parts/run-*/ --out "e2e-results/run-$RUN_ID"
      - *pack
      - *upload
      # Merge notices a missing shard, but cannot know of a cell that left nothing.
      - name: Require every cell
        env:
          CELLS: ${{ needs.tier1.result }}
        run: test "$CELLS" = success
      # The baselines are the last five quick runs of main that passed.
      - uses: actions/cache/restore@v5
        with:
          path: baselines
          key: baselines-${{ matrix.build_kind }}-${{ github.run_id }}
          restore-keys: baselines-${{ matrix.build_kind }}-
      - name: Regress
        id: regress
        if: ${{ env.PATTERN == '' && env.FULL == 'false' }}
        run: |
          status=0
          rm -rf "baselines/$GITHUB_RUN_NUMBER" # from an earlier attempt
          if ls baselines/*/results.jsonl > /dev/null 2>&1; then
            tierloop regress "e2e-results/run-$RUN_ID" baselines/* --out regress || status=$?
            cat regress/summary.md >> "$GITHUB_STEP_SUMMARY"
          fi
          mkdir -p "baselines/$GITHUB_RUN_NUMBER"
          cp "e2e-results/run-$RUN_ID/results.jsonl" "baselines/$GITHUB_RUN_NUMBER"
          printf '%s\n' baselines/* | sort -V | head -n -5 | xargs rm -rf
          test "$status" = 0 || test "$status" = 3 # other data or firmware is not worse
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && github.ref == 'refs/heads/main' && steps.regress.outcome != 'skipped' }}
        with:
          path: baselines
          key: baselines-${{ matrix.build_kind }}-${{ github.run_id }}

  # The runner is an x86_64 machine with Docker that reaches the board named by
  # bench.host over SSH. Pull requests never run on it.
  tier2:
    needs: harness
    if: ${{ github.event_name != 'pull_request' }}
    runs-on: [self-hosted, linux, x64]
    timeout-minutes: 720
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        build_kind: [production]
        fc_adapter: [ardupilot, inav]
        vio_strategy: [okvis2, klt_ransac]
    env:
      BUILD_KIND: ${{ matrix.build_kind }}
      FC_ADAPTER: ${{ matrix.fc_adapter }}
      VIO_STRATEGY: ${{ matrix.vio_strategy }}
      RUN_ID: tier2-${{ matrix.build_kind }}-${{ matrix.fc_adapter }}-${{ matrix.vio_strategy }}-${{ github.run_number }}
    steps:
      - *checkout
      - *ffmpeg
      - *download
      - *install
      - *firmware
      - name: Run
        run: tierloop run --tier 2 --require-real -k "$PATTERN" --full="$FULL"
      - *pack
      - *upload

  # A release needs every requirement verified, by one tier or the other.
  release:
    needs: [merge, tier2]
    if: ${{ github.ref_type == 'tag' }}
    runs-on: ubuntu-24.04
    env:
      RUN_ID: release-${{ github.run_number }}
    steps:
      - *download
      - *install
      - uses: actions/download-artifact@v7
        with:
          pattern: run-tier?-production-*
          path: parts
          merge-multiple: true
      - name: Release
        run: |
          for archive in parts/*.tgz; do tar -xzf "$archive" -C parts; done
          tierloop merge parts/run-tier2-*/ --other-tier parts/run-tier1-*/ --require-verified --out "e2e-results/run-$RUN_ID"
      - *pack
      - *upload
