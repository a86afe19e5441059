# Tier-2 on Woodpecker. The agent, labelled bench=jetson, is an x86_64 machine
# that runs one workflow at a time and reaches the board named by bench.host over
# SSH. Pull requests never run on it.
when:
  - event: manual
  - event: push
    branch: [dev, stage, main]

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
      - tierloop sitl pull ${FC_ADAPTER}

  - name: run
    image: bash
    environment: &run
      RUN_ID: tier2-${BUILD_KIND}-${FC_ADAPTER}-${VIO_STRATEGY}-${CI_PIPELINE_NUMBER}
    commands:
      - >-
        tierloop run --tier 2 --require-real
        --build-kind ${BUILD_KIND} --fc-adapter ${FC_ADAPTER} --vio-strategy ${VIO_STRATEGY}

  - name: upload
    image: bash
    when:
      - status: [success, failure]
    environment:
      <<: *run
      STORE:
        from_secret: artifact_store
    commands:
      - tierloop verify --scanned "e2e-results/run-$RUN_ID"
      - mkdir -p "$STORE/${CI_PIPELINE_NUMBER}"
      - cp -R "e2e-results/run-$RUN_ID" "$STORE/${CI_PIPELINE_NUMBER}/"
