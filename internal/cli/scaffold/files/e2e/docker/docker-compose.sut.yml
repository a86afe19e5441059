# Laid over tierloop's built-in stack. The SUT's image, command and environment
# go in tierloop.yaml; what it needs from the machine goes here.
services:
  gps-denied-onboard:
    shm_size: 64m
    # mem_limit: 8g
    # gpus: all
    # runtime: nvidia
    # devices: ["/dev/video0:/dev/video0"]
