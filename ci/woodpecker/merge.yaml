# One report for each build kind, from what the tier1 workflows uploaded.
when:
  - event: [pull_request, manual]
    status: [success, failure]
  - event: push
    branch: [dev, stage, main]
    status: [success, failure]
  - {event: tag, ref: refs/tags/v*}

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

  # The baselines are the last five runs of main that passed. The summary goes to the step's log.
  - name: regress
    image: bash
    when:
      - event: [pull_request, push]
    environment: *run
    commands:
      - |
        status=0 kept="$ARTIFACT_STORE/baselines-${BUILD_KIND}"
        rm -rf "$kept/${CI_PIPELINE_NUMBER}" # from an earlier attempt
        if ls "$kept"/*/results.jsonl > /dev/null 2>&1; then
          tierloop regress "e2e-results/run-$RUN_ID" "$kept"/* --out "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}/regress-${BUILD_KIND}" > /dev/null || status=$?
          cat "$ARTIFACT_STORE/${CI_PIPELINE_NUMBER}/regress-${BUILD_KIND}/summary.md"
        fi
        if [ "$CI_PIPELINE_EVENT $CI_COMMIT_BRANCH" = "push main" ]; then
          mkdir -p "$kept/${CI_PIPELINE_NUMBER}"
          cp "e2e-results/run-$RUN_ID/results.jsonl" "$kept/${CI_PIPELINE_NUMBER}"
          (cd "$kept" && ls | sort -n | head -n -5 | xargs rm -rf)
        fi
        test "$status" = 0 || test "$status" = 3 # other data or firmware is not worse
