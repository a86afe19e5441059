package config

import (
	"time"

	"tierloop/e2e"
	"tierloop/internal/evidence/results"
)

// Run selects the scenarios and says how to run them.
type Run struct {
	ID              string        `yaml:"id" is:"name" flag:"run-id" alias:"RUN_ID" doc:"Name of the run. Default: the time and a random suffix."`
	ResultsDir      string        `yaml:"results_dir" is:"path" default:"e2e-results" flag:"results-dir" doc:"Folder that gets one run-ID folder for each run."`
	Tier            int           `yaml:"tier" default:"1" oneof:"1 2" flag:"tier" doc:"1 runs the SUT in Docker, 2 on a bench."`
	FCAdapter       []e2e.Adapter `yaml:"fc_adapter" is:"controller" flag:"fc-adapter" alias:"FC_ADAPTER" doc:"Flight controllers to run against. Default: all."`
	VIOStrategy     []string      `yaml:"vio_strategy" is:"name" flag:"vio-strategy" alias:"VIO_STRATEGY" doc:"Strategies to run, of sut.strategies. Default: all that the build kind has."`
	BuildKind       string        `yaml:"build_kind" default:"production" oneof:"production research" flag:"build-kind" alias:"BUILD_KIND" doc:"Kind of SUT build."`
	Pattern         string        `yaml:"pattern" flag:"pattern,k" doc:"Run only the scenarios that match."`
	Duration        time.Duration `yaml:"duration" min:"1ms" flag:"duration" doc:"Replay length of each scenario. Default: the scenario's own."`
	Full            bool          `yaml:"full" flag:"full" doc:"Run the specified lengths instead of the quick ones."`
	EnableChamber   bool          `yaml:"enable_chamber" flag:"enable-chamber" doc:"Run the scenarios that need the thermal chamber."`
	Workers         int           `yaml:"workers" min:"1" max:"64" flag:"workers" doc:"Stacks to run side by side. Default: suits the machine; 1 for your own SUT and on Tier-2."`
	Repeat          int           `yaml:"repeat" default:"1" min:"1" max:"10000" flag:"repeat" doc:"Times to run each scenario."`
	Shard           results.Shard `yaml:"shard" flag:"shard" doc:"Run only part I of N of the plan."`
	FC              string        `yaml:"fc" oneof:"real stand-in" flag:"fc" doc:"Real firmware or stand-ins. Default: real once a SUT or a firmware image is bound."`
	Data            string        `yaml:"data" oneof:"real synthetic" flag:"data" doc:"Your flight data and tile cache, or synthetic ones. Default: real once a SUT or the data is bound."`
	Clock           string        `yaml:"clock" oneof:"wall stepped" flag:"clock" doc:"Default: stepped wherever the SUT and the scenario allow it."`
	RequireReal     bool          `yaml:"require_real" flag:"require-real" doc:"Refuse the placeholder SUT, stand-ins and synthetic data."`
	RequireVerified bool          `yaml:"require_verified" flag:"require-verified" doc:"Exit 3 unless every requirement that is not deferred is verified."`
	ExitFirst       bool          `yaml:"exit_first" flag:"exit-first,x" doc:"Stop at the first row that is FAIL or ERROR."`
	LastFailed      bool          `yaml:"last_failed" flag:"last-failed" doc:"Run only the rows that were FAIL or ERROR in the newest run, if any were."`
	Baseline        []string      `yaml:"baseline" flag:"baseline" doc:"Earlier runs, as folders or ids. Exit 1 if this one is worse, as tierloop regress judges it."`
	Seed            int64         `yaml:"seed" default:"0" min:"0" flag:"seed" doc:"Seed of the fixtures and of each scenario's random source."`
	ReferenceDate   time.Time     `yaml:"reference_date" doc:"The day from which tile ages are counted. Default: today, in UTC."`
	LogLevel        string        `yaml:"log_level" oneof:"debug info warn error" flag:"log-level" doc:"Given to the SUT as LOG_LEVEL, over any in sut.env. The harness always logs all that it has."`
	CacheDir        string        `yaml:"cache_dir" is:"path" doc:"Folder for built fixtures. Default: tierloop in your user cache folder."`
	Hermetic        bool          `yaml:"hermetic" flag:"hermetic" doc:"Give every scenario a whole fresh stack."`
}
