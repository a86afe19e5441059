# Further services that the SUT needs. They join e2e-net, which has no way out,
# and the SUT reaches each by its name.
services:
  {}
  # In place of the braces:
  # db:
  #   image: postgres:17
  #   networks: [e2e-net]
  #   environment: {POSTGRES_HOST_AUTH_METHOD: trust}
