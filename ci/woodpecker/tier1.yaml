# Tier-1 on Woodpecker: one workflow for each cell of the matrix.
# Agents use the local backend, and have Docker, ffmpeg and tierloop. Their
# variable ARTIFACT_STORE is the path of a folder that all of them mount.
when:
  - event: [pull_request, manual]
  - event: push
    branch: [dev, stage, main]
  - {event: tag, ref: refs/tags/v*}

labels:
  backend: local
  platform: linux/amd64

matrix:
  include: # to split a cell further, list it N times, with SHARD 1 to N and SHARDS N
    - {BUILD_KIND: production, FC_ADAPTER: ardupilot, VIO_STRATEGY: okvis2, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: production, FC_ADAPTER: ardupilot, VIO_STRATEGY: klt_ransac, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: production, FC_ADAPTER: inav, VIO_STRATEGY: okvis2, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: production, FC_ADAPTER: inav, VIO_STRATEGY: klt_ransac, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: research, FC_ADAPTER: ardupilot, VIO_STRATEGY: okvis2, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: research, FC_ADAPTER: ardupilot, VIO_STRATEGY: klt_ransac, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: research, FC_ADAPTER: ardupilot, VIO_STRATEGY: vins_mono, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: research, FC_ADAPTER: inav, VIO_STRATEGY: okvis2, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: research, FC_ADAPTER: inav, VIO_STRATEGY: klt_ransac, SHARD: 1, SHARDS: 1}
    - {BUILD_KIND: research, FC_ADAPTER: inav, VIO_STRATEGY: vins_mono, SHARD: 1, SHARDS: 1}

steps:
  - name: firmware
    image: bash
    commands:
      # The local backend replaces HOME, which has the Docker login and the caches.
      - &home 'export HOME="$(getent passwd "$(id -u)" | cut -d: -f6)"'
      # A machine whose C library is too old for the firmware takes it from an image.
      - tierloop sitl pull ${FC_ADAPTER} || tierloop sitl pull ${FC_ADAPTER} --base debian:13-slim

  - name: run
    image: bash
    environment: &run
      RUN_ID: ${BUILD_KIND}-${FC_ADAPTER}-${VIO_STRATEGY}-${SHARD}-of-${CI_PIPELINE_NUMBER}
    commands:
      - *home
      - >-
        tierloop run --tier 1 --require-real --shard ${SHARD}/${SHARDS}
        --build-kind ${BUILD_KIND} --fc-adapter ${FC_ADAPTER} --vio-strategy ${VIO_STRATEGY}
        $(test "$(printenv CI_PIPELINE_EVENT)" != tag || echo --full)

  # A failed run is uploaded too, but never one that may hold a secret.
  - name: upload
    image: bash
    when:
      - status: [success, failure]
    environment: *run
    commands:
      - tierloop verify --scanned "e2e-results/run-$RUN_ID"
      - test -d "$ARTIFACT_STORE"
      - mkdir -p "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}"
      - cp -R "e2e-results/run-$RUN_ID" "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}/"
