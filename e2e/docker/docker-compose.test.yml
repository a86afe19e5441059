# The Tier-1 stack. tierloop runs it with its own driver; plain Compose runs one cell:
#
#   docker compose -f docker-compose.test.yml up --build --abort-on-container-exit e2e-runner

name: tierloop

x-service: &service
  # Every service runs the image that e2e-runner builds.
  image: tierloop:compose
  pull_policy: ${HARNESS_PULL_POLICY:-never}
  networks: [e2e-net]
  # With no resolver of its own, a container of an older engine has the host
  # look outside names up for it (CVE-2024-29018). Nothing listens here.
  dns: [127.0.0.1]
  labels:
    tierloop.run: ${RUN_ID:-compose}

x-harness: &harness
  <<: *service
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    RUN_ID: ${RUN_ID:-compose}
  # The token of the control ports, which e2e-runner writes. The SUT never has this volume.
  volumes: ["control:/control:ro,nocopy"]

x-keyed: &keyed
  <<: *harness
  secrets: [mavlink_passkey]
  environment:
    RUN_ID: ${RUN_ID:-compose}
    MAVLINK_SIGNING_PASSKEY_FILE: /run/secrets/mavlink_passkey

services:
  # The system under test. With our image and no command, it is the placeholder.
  gps-denied-onboard:
    <<: *service
    secrets: [mavlink_passkey]
    environment:
      FC_ADAPTER: ${FC_ADAPTER:-ardupilot}
      VIO_STRATEGY: ${VIO_STRATEGY:-okvis2}
      FDR_DIR: /var/azaion/fdr
      MAVLINK_SIGNING_PASSKEY_FILE: /run/secrets/mavlink_passkey
    # nocopy: what an image has at these paths must not end up in the volumes.
    volumes:
      - fdr-output:/var/azaion/fdr:nocopy
      - tile-cache-fixture:/var/azaion/tile-cache:ro,nocopy
      - frames:/var/azaion/frames:ro,nocopy

  ardupilot-plane-sitl:
    <<: *keyed
    command: [serve, ardupilot, --listen, 0.0.0.0, --token-file, /control/token]

  inav-sitl:
    <<: *harness
    command: [serve, inav, --listen, 0.0.0.0, --token-file, /control/token]

  mavproxy-listener:
    <<: *keyed
    command: [serve, gcs, --listen, 0.0.0.0, --tlog-dir, /var/log/tlogs, --token-file, /control/token]

  mock-suite-sat-service:
    <<: *harness
    command: [serve, sat, --listen, 0.0.0.0, --audit-dir, /audit, --token-file, /control/token]

  e2e-runner:
    <<: *keyed
    build:
      context: ../..
      dockerfile: e2e/docker/Dockerfile
      args:
        GO_IMAGE: ${GO_IMAGE:-golang:1.26}
    command: [internal, attached]
    # It collects and empties an FDR that any user may have written.
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    working_dir: /checkout
    environment:
      RUN_ID: ${RUN_ID:-}
      FC_ADAPTER: ${FC_ADAPTER:-ardupilot}
      VIO_STRATEGY: ${VIO_STRATEGY:-okvis2}
      BUILD_KIND: ${BUILD_KIND:-production}
      MAVLINK_SIGNING_PASSKEY_FILE: /run/secrets/mavlink_passkey
    volumes:
      - fdr-output:/site/fdr
      - tile-cache-fixture:/site/tiles
      - frames:/site/frames
      - control:/control
      # tierloop's driver drops the rest, and binds the data of its configuration.
      - ${INPUT_DATA:-../../fixtures}:/test-data:ro
      - ${EXPECTED_RESULTS:-../../fixtures}:/expected-results:ro
      - ../..:/checkout
      - ${ENGINE_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    depends_on:
      - gps-denied-onboard
      - ardupilot-plane-sitl
      - inav-sitl
      - mavproxy-listener
      - mock-suite-sat-service

networks:
  e2e-net:
    internal: true
    driver_opts:
      # Without this the host has an address here, and all its services are in reach.
      com.docker.network.bridge.inhibit_ipv4: "true"
    labels: &outlives-runs
      tierloop.run: compose

volumes:
  fdr-output:
    labels: *outlives-runs
  tile-cache-fixture:
    labels: *outlives-runs
  frames:
    labels: *outlives-runs
  control:
    labels: *outlives-runs

secrets:
  mavlink_passkey:
    file: ./secrets/mavlink_passkey
