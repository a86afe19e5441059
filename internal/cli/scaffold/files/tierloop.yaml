# yaml-language-server: $schema=e2e/tierloop.schema.json
#
# As it stands, this runs the placeholder SUT against stand-ins, which tests only
# the harness. Bind your SUT below, then try:
#
#   tierloop run -k SMOKE --fc stand-in --data synthetic
#
# "tierloop doctor" says what a run with real parts still lacks, and
# "tierloop config explain" shows every key with its value and origin.
version: 1

sut:
  # image: my-sut:latest
  # build: {context: .}            # in place of image
  # command: [my-sut, --live]
  # env: {LOG_LEVEL: debug}
  # ready: {type: fdr}             # running, fdr, log, tcp or healthcheck
  # paths: {fdr: /var/azaion/fdr}

# data:
#   dir: input_data                # video, data_imu.csv, stills, coordinates.csv
# tile_cache:
#   dir: tile-cache
# bench:
#   host: jetson                   # as ssh names it

stack:
  compose_files:
    - e2e/docker/docker-compose.sut.yml
    - e2e/docker/docker-compose.services.yml

# scenarios:
#   - e2e/flights/pytest.yaml      # name an image that has pytest there
#   - e2e/scenarios/commands.yaml  # its example pulls the busybox image
