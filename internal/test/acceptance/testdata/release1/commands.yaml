# Scenarios in any language. Each runs in e2e-net, with this folder as its working folder.
version: 1
scenarios:
  - id: EXAMPLE-02
    name: SUT writes FDR records
    needs: [sut]
    budget: 1m
    image: busybox:1.37
    command: [sh, count-records.sh]
