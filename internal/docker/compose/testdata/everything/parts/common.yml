services:
  common:
    image: ${SHELL_IMAGE}
    env_file: settings.env
