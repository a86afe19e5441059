# Tier-2 on Woodpecker. The agent, labelled bench=jetson, is an x86_64 machine
# that runs one workflow at a time and reaches the board named by bench.host over
# SSH. Pull requests never run on it.
when:
  - event: manual
  - event: push
    branch: [dev, stage, main]
  - {event: tag, ref: refs/tags/v*}

labels:
  backend: local
  bench: jetson

matrix:
  BUILD_KIND: [production]
  FC_ADAPTER: [ardupilot, inav]
  VIO_STRATEGY: [okvis2, klt_ransac]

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
      RUN_ID: tier2-${BUILD_KIND}-${FC_ADAPTER}-${VIO_STRATEGY}-${CI_PIPELINE_NUMBER}
    commands:
      - *home
      - >-
        tierloop run --tier 2 --require-real
        --build-kind ${BUILD_KIND} --fc-adapter ${FC_ADAPTER} --vio-strategy ${VIO_STRATEGY}
        $(test "$(printenv CI_PIPELINE_EVENT)" != tag || echo --full)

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
