version: 1

sut:
  build: {context: .}
  clock: stepped
  ready: {type: log, pattern: navigator is up}

# make_flight.py writes these.
data: {dir: data/input}
tile_cache: {dir: data/tile-cache}
camera: {calibration: data/camera.yaml}

fc:
  ardupilot:
    params: {GPS1_DELAY_MS: 20, GPS2_DELAY_MS: 20}   # its fixes are for the moment of sending

run:
  vio_strategy: [klt_ransac]   # it has only one way to navigate
