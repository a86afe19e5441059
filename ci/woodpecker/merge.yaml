# One report for each build kind, from what the tier1 workflows uploaded.
when:
  - event: [pull_request, manual]
    status: [success, failure]
  - event: push
    branch: [dev, stage, main]
    status: [success, failure]

depends_on: [tier1]
runs_on: [success, failure] # before Woodpecker 3.14, the status above has no effect

skip_clone: true

labels:
  backend: local

matrix:
  BUILD_KIND: [production, research]

steps:
  - name: merge
    image: bash
    environment: &run
      RUN_ID: tier1-${BUILD_KIND}-${CI_PIPELINE_NUMBER}
    commands:
      - tierloop merge "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}"/run-${BUILD_KIND}-* --out "e2e-results/run-$RUN_ID"

  - name: upload
    image: bash
    when:
      - status: [success, failure]
    environment: *run
    commands:
      - tierloop verify --scanned "e2e-results/run-$RUN_ID"
      - test -d "$ARTIFACT_STORE"
      - mkdir -p "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}"
      - cp -R "e2e-results/run-$RUN_ID" "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}/"
