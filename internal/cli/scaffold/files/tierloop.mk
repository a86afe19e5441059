# RUN_ID, FC_ADAPTER, VIO_STRATEGY and BUILD_KIND work as make or environment
# variables. ARGS passes anything else: make run-tier1 ARGS='-k SMOKE'.
TIERLOOP ?= tierloop
ARGS ?=

.PHONY: run-tier1 run-tier2 run-scenarios bin/tierloop

run-tier1:
	'$(TIERLOOP)' run --tier 1 $(ARGS)

run-tier2:
	'$(TIERLOOP)' run --tier 2 $(ARGS)

# Go scenarios are compiled into a tierloop of your own. The first time, say
# where tierloop's source is: make run-scenarios HARNESS_SRC=../tierloop
run-scenarios: bin/tierloop
	bin/tierloop run $(ARGS)

bin/tierloop: e2e/scenarios/go.work
	cd e2e/scenarios && CGO_ENABLED=0 go build -o ../../bin/tierloop .

e2e/scenarios/go.work:
	@test -f '$(HARNESS_SRC)/go.mod' || { echo "set HARNESS_SRC to a checkout of tierloop" >&2; exit 2; }
	src=$$(cd '$(HARNESS_SRC)' && pwd) && cd e2e/scenarios && go work init . "$$src"
