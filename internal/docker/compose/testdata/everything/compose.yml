# Every key that tierloop honours. The differential test has Docker Compose and
# our driver create these containers, and compares them.
include: [parts/included.yml]

services:
  gps-denied-onboard:
    image: ${SHELL_IMAGE}
    command: sh -c 'echo "two words" $$HOME'
    hostname: drone
    domainname: example.test
    dns_search: [example.test]
    dns_opt: [ndots:1]
    extra_hosts: ["camera:127.0.0.5"]
    expose: [5101]
    sysctls: {net.core.somaxconn: 99, kernel.msgmax: 4096}
    devices: ["/dev/null:/dev/video0"]
    shm_size: 128m
    environment: {FROM_DOT_ENV: "${GREETING}", DEFAULTED: "${UNSET_VARIABLE:-fallback}"}
    deploy:
      resources:
        limits: {cpus: "1.5", memory: 256m, pids: 100}
        reservations:
          memory: 64m
          devices: [{driver: nvidia, count: 1, capabilities: [gpu, compute]}]
      restart_policy: {condition: on-failure}
      replicas: 1

  base:
    image: ${SHELL_IMAGE}
    platform: linux/${ENGINE_ARCH}
    pull_policy: never
    profiles: [wanted]
    entrypoint: [/bin/busybox, sh]
    command: [-c, "true"]
    user: "1000:1001"
    group_add: ["44"]
    working_dir: /tmp
    env_file: [parts/settings.env]
    environment: [OVERRIDDEN=by environment, EMPTY=, NEVER_SET_ANYWHERE]
    labels: {team: navigation}
    label_file: [parts/labels]
    container_name: ${COMPOSE_PROJECT_NAME}-named
    ports: ["127.0.0.1::8080", "127.0.0.1::9000/udp"]
    expose: ["7000-7002", 53/udp]
    restart: unless-stopped
    stdin_open: true
    tty: true
    init: true
    runtime: runc
    read_only: true
    stop_signal: SIGINT
    stop_grace_period: 1m30s
    cap_add: [NET_ADMIN]
    cap_drop: [MKNOD]
    security_opt: ["no-new-privileges:true", seccomp=parts/seccomp.json, systempaths=unconfined]
    healthcheck: {test: exit 0, interval: 5s, timeout: 2s, retries: 4, start_period: 3s}
    logging: {driver: json-file, options: {max-size: 1m}}
    dns: [127.0.0.2]
    ipc: shareable
    cgroup: private
    cgroup_parent: /tierloop-test
    userns_mode: host
    oom_score_adj: 100
    oom_kill_disable: true
    mem_limit: 64m
    mem_reservation: 32m
    memswap_limit: 96m
    mem_swappiness: 10
    cpu_period: 50000
    cpu_quota: 25000
    cpu_shares: 512
    cpuset: "0"
    pids_limit: 50
    ulimits: {nofile: {soft: 100, hard: 200}, nproc: 300}
    device_cgroup_rules: ["c 81:* rmw"]
    devices: ["/dev/zero:/dev/camera:r", nvidia.com/gpu=all]
    gpus: [{driver: nvidia, device_ids: ["0"], options: {key: value}}]
    tmpfs: [/run, "/scratch:size=1m,mode=1777"]
    volumes:
      - data:/data
      - /anonymous
      - ./bound:/short:ro
      - {type: bind, source: ./bound, target: /long, consistency: cached, bind: {create_host_path: false, propagation: rprivate}}
      - {type: volume, source: data, target: /uncopied, read_only: true, volume: {nocopy: true}}
      - {type: tmpfs, target: /memory, tmpfs: {size: 1048576, mode: 0o700}}
    networks:
      e2e-net: {aliases: [database], priority: 10}
      backend: {}
    develop: {watch: [{path: ./bound, action: rebuild}]}
    scale: 1

  beside:
    extends: {file: parts/common.yml, service: common}
    network_mode: service:base
    pid: service:base
    ipc: service:base
    uts: host
    volumes_from: [included]
    profiles: [wanted]
    privileged: true
    cpus: 0.5
    healthcheck: {disable: true}

  client:
    image: ${SHELL_IMAGE}
    networks: [backend]
    links: ["base:alias"]
    profiles: [wanted]
    depends_on: {base: {condition: service_healthy}}

  # It is started too, to compare what it finds in its files.
  files:
    image: ${SHELL_IMAGE}
    user: "0"
    network_mode: none
    command: [sh, -c, "for f in /run/secrets/* /inline /etc/app.conf; do stat -c '%n %a %u %g' $$f; cat $$f; echo; done"]
    secrets: [from_file, {source: from_variable, target: token, mode: 0o440}]
    configs: [inline, {source: app, target: /etc/app.conf}]

  unwanted:
    image: ${SHELL_IMAGE}
    profiles: [other]

networks:
  backend: {driver: bridge, internal: true, attachable: true, labels: {tier: back}, driver_opts: {com.docker.network.driver.mtu: "1400"}}

volumes:
  data: {driver: local, driver_opts: {type: tmpfs, device: tmpfs}, labels: {kind: data}}

secrets:
  from_file: {file: parts/labels}
  from_variable: {environment: GREETING}

configs:
  inline: {content: "greeting = ${GREETING}"}
  app: {file: parts/settings.env}
