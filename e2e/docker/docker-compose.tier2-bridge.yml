# Laid over docker-compose.test.yml by "tierloop run --tier 2": the same services
# on the same internal e2e-net, without the SUT, which is on the bench.
#
# No port is published. The SUT's links come through the ssh connection, and
# enter e2e-net at e2e-runner.

services:
  gps-denied-onboard: !reset null

  e2e-runner:
    command: [internal, worker]
    stdin_open: true
    # The FDR, the tiles and the frames are on the bench, so these stay empty.
    volumes: !override
      - fdr-output:/site/fdr
      - tile-cache-fixture:/site/tiles
      - frames:/site/frames
      - control:/control
    depends_on: !override
      - ardupilot-plane-sitl
      - inav-sitl
      - mavproxy-listener
      - mock-suite-sat-service
