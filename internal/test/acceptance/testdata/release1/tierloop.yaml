version: 1
scenarios: [commands.yaml]
run:
  fc_adapter: [inav]
  vio_strategy: [okvis2]
sut:
  paths: {fdr: /records}
  env:
    NAV_RECORDS: ${sut.paths.fdr}
  ready: {type: fdr, kind: flight_header}
  fdr: {strategy_field: vio_strategy}
  cells:
    klt_ransac: {env: {NAV_TRACKER: klt}}
limits:
  MY-01:
    first_fix: {max: 60}
  NFT-LIM-01:
    memory_median: {max: 6}
    memory_peak: {max: 6.5}
bench:
  allow_serial: [/dev/serial/by-id/usb-camera-trigger]
