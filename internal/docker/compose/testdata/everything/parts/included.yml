services:
  included:
    image: ${SHELL_IMAGE}
    volumes: ["../bound:/relative"]
