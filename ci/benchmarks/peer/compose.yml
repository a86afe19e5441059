# The services of the scenario INSTANT, with the same readiness conditions, set
# up as favourably to Compose as we know how. The probes are busybox's, which
# starts faster than our own program. Each SUT binds a new folder as its FDR,
# so one command replaces it, and nothing has to be copied or emptied.
x-service: &service
  image: ${IMAGE}
  networks: [e2e-net]
  dns: [127.0.0.1]
  cap_drop: [ALL]
  labels: {tierloop.run: bench-peer}

x-check: &check
  interval: ${INTERVAL}
  retries: 1000

services:
  mavproxy-listener:
    <<: *service
    command: [/tierloop, serve, gcs, --listen, 0.0.0.0, --tlog-dir, /tmp]
    healthcheck:
      <<: *check
      test: [CMD, /busybox, grep, -q, ":169E ", /proc/net/tcp, /proc/net/tcp6]
  mock-suite-sat-service:
    <<: *service
    command: [/tierloop, serve, sat, --listen, 0.0.0.0]
    environment: {SATELLITE_PROVIDER_AUTH: none}
    healthcheck:
      <<: *check
      test: [CMD, /busybox, wget, -qO-, "http://127.0.0.1:8080/mock/audit"]
  e2e-runner:
    <<: *service
    command: [/tierloop, internal, hold]
  gps-denied-onboard:
    <<: *service
    command: [/tierloop, serve, placeholder]
    environment:
      FC_ADAPTER: inav
      FDR_DIR: /fdr
      GCS_ADDRESS: udp://mavproxy-listener:14551
      SATELLITE_PROVIDER_URL: http://mock-suite-sat-service:8080
      SATELLITE_PROVIDER_AUTH: none
    volumes: ["${FDR}:/fdr"]
    depends_on:
      mavproxy-listener: {condition: service_healthy}
      mock-suite-sat-service: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, /busybox, grep, -rq, flight_header, /fdr]

networks:
  e2e-net:
    internal: true
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
    labels: {tierloop.run: bench-peer}
