# A release needs every requirement verified, by one tier or the other.
when:
  - {event: tag, ref: refs/tags/v*}

depends_on: [merge, tier2]

skip_clone: true

labels:
  backend: local

steps:
  - name: release
    image: bash
    commands:
      - cd "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}"
      - tierloop merge run-tier2-production-* --other-tier run-tier1-production-* --require-verified --out run-release
