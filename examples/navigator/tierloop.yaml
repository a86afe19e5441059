version: 1

sut:
  build: {context: .}
  clock: stepped
  ready: {type: log, pattern: navigator is up}

# make_flight.py writes these.
data: {dir: data/input}
tile_cache: {dir: data/tile-cache}
camera: {calibration: data/camera.yaml}

run:
  vio_strategy: [klt_ransac]   # it has only one way to navigate
