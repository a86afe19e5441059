package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"tierloop/internal/bench"
	"tierloop/internal/config"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/wire"
)

func benchTier2(b *B) {
	benchConvertSamples(b)

	ctx := context.Background()
	board, err := benchtest.Start(ctx, b.Binary)
	check(err)
	defer func() { check(board.Close()) }()
	Figure("`bench enroll`", b.time("bench", "enroll", benchtest.Host, "--set", "bench.ssh_config="+board.SSHConfig))
	shell := func(script string) string {
		out, err := board.Shell(ctx, script)
		check(err)
		return out
	}
	// A SUT that costs nothing leaves only the harness's share.
	shell("echo 'exec sleep infinity' >/opt/sut.sh")

	settings := []string{"run.tier=2", "bench.host=" + benchtest.Host, "bench.ssh_config=" + board.SSHConfig, "bench.stand_in=true", "sut.placeholder=true"}
	cfg, err := config.Load(config.Source{Set: settings})
	check(err)
	acquire := func() *bench.Bench {
		borrowed, err := bench.Acquire(ctx, bench.Options{
			Config: cfg, Units: []string{benchtest.Unit}, Dial: wire.Direct, Dir: b.Dir,
			Notice: func(text string) { panic(text) },
			Find:   func(context.Context, string) (string, error) { return b.Binary, nil },
		})
		check(err)
		return borrowed
	}
	check(acquire().Release(ctx)) // the first lease uploads the agent
	Figure("Tier-2: borrow the stand-in bench and give it back", b.Alternate(stopwatch(func() { check(acquire().Release(ctx)) }))[0])

	borrowed := acquire()
	benchFreshUnit(b, borrowed, board)
	benchSampling(b, borrowed, shell)
	check(borrowed.Release(ctx))

	shell("rm /opt/sut.sh")
	Figure("Tier-2: a whole run of SMOKE-01 over ssh", b.Alternate(func() time.Duration {
		run := exec.Command(b.Binary, "run", "-k", "SMOKE-01", "--fc-adapter", "inav", "--vio-strategy", "okvis2", "--results-dir", b.Dir)
		for _, setting := range settings {
			run.Args = append(run.Args, "--set", setting)
		}
		return Exec(run, 0).Wall
	})[0])
}

func stopwatch(f func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		f()
		return time.Since(start)
	}
}

// benchFreshUnit has both sides stop the unit, empty the FDR, write the
// environment, start the unit and ask for its state.
func benchFreshUnit(b *B, borrowed *bench.Bench, board *benchtest.Board) {
	ctx := context.Background()
	launch := borrowed.Config.Launch(config.Cell{Adapter: "inav", Strategy: "okvis2"}, config.Addresses{})
	ours := func() {
		check(borrowed.Stop(ctx))
		check(borrowed.Site().Reset(ctx))
		check(borrowed.Reset(ctx, launch, b.Dir))
		check(borrowed.Start(ctx))
		health, err := borrowed.Health(ctx)
		if check(err); !health.Running {
			panic("the SUT is not running")
		}
	}
	separately := func() {
		for _, command := range []string{
			"sudo systemctl stop tierloop-" + benchtest.Unit,
			"sudo find /var/lib/tierloop/fdr -mindepth 1 -delete",
			"echo RUN_ID=peer | sudo tee /run/tierloop/env",
			"sudo systemctl start tierloop-" + benchtest.Unit,
			"systemctl is-active tierloop-" + benchtest.Unit,
		} {
			Exec(exec.Command("ssh", "-F", board.SSHConfig, benchtest.Host, command), 0)
		}
	}
	ours()
	times := b.Alternate(stopwatch(ours), stopwatch(separately))
	ours()
	Faster("Tier-2: a fresh SUT", times[0], "five ssh commands", times[1], 3)
}

// benchSampling watches our processes on the board while a SUT runs. tegrastats
// and jtop are stand-ins there, so their own cost would say nothing.
func benchSampling(b *B, borrowed *bench.Bench, shell func(string) string) {
	sum := func(program, file string) (total float64) {
		_, err := fmt.Sscan(shell(`awk '`+program+` END { printf "%f", n }' $(pgrep -f '^(cat$|/var/lib/tierloop/bin/)' | sed 's|.*|/proc/&/`+file+`|')`), &total)
		check(err)
		return total
	}
	const ticksPerSecond = 100
	ticks := func() float64 { return sum("{ n += $14 + $15 }", "stat") }
	window := time.Duration(max(b.Size(60), 10)) * time.Second
	before, samples := ticks(), len(borrowed.Samples())
	time.Sleep(window)
	if len(borrowed.Samples())-samples < int(window.Seconds()/2) {
		panic("the bench is not sampling")
	}
	Under("Tier-2: the agent's CPU while sampling at 1 Hz", (ticks()-before)/ticksPerSecond/window.Seconds()*100, 1, "% of a core")
	Under("Tier-2: the agent's memory (resident)", sum("/^Rss:/ { n += $2 }", "smaps_rollup")/1024, 30, "MB")
}

func benchConvertSamples(b *B) {
	lines := map[string]string{
		"tegrastats": "03-09-2027 14:05:06 RAM %d/7620MB (lfb 12x4MB) SWAP 3/3810MB (cached 1MB) CPU [10%%@729,8%%@729,31%%@1344,5%%@1344,2%%@729,0%%@729] " +
			"EMC_FREQ 9%%@2133 GR3D_FREQ 44%%@[612] NVDEC off NVJPG off NVJPG1 off VIC off OFA off APE 200 cpu@%.3[2]fC soc2@48.25C soc0@47.125C gpu@49.5C tj@51C soc1@48.75C " +
			"VDD_IN 7100mW/7000mW VDD_CPU_GPU_CV 2100mW/2000mW VDD_SOC 1600mW/1500mW\n",
		"jtop": `{"time": "2027-03-09 14:05:06.000700", "uptime": "1 day, 0:01:02.500000", "CPU1": 10, "CPU2": 8, "CPU3": 31, "CPU4": 5, "CPU5": 2, "CPU6": 0, ` +
			`"RAM": 0.%d123456789, "SWAP": 0.0, "EMC": 0, "GPU": 4.5, "APE": "OFF", "NVDEC": "OFF", "NVJPG": "OFF", "NVJPG1": "OFF", "OFA": "OFF", "SE": "OFF", "VIC": "OFF", ` +
			`"Fan pwmfan0": 20.123456789, "Temp cpu": %.3[2]f, "Temp cv0": -256, "Temp cv1": -256, "Temp cv2": -256, "Temp gpu": 49.5, "Temp soc0": 47.125, "Temp soc1": 48.75, ` +
			`"Temp soc2": 48.25, "Temp tj": 51.0, "Power VDD_CPU_GPU_CV": 2100, "Power VDD_SOC": 1600, "Power TOT": 7100, "jetson_clocks": "OFF", "nvp model": "25W"}` + "\n",
	}
	for _, tool := range []string{"tegrastats", "jtop"} {
		convert := func(samples int) Times {
			var log []byte
			for i := range samples {
				log = fmt.Appendf(log, lines[tool], 2000+i%999, 45+float64(i%320)/32)
			}
			path := filepath.Join(b.Dir, tool+".log")
			check(os.WriteFile(path, log, 0o644))
			return b.Alternate(func() time.Duration {
				var out bytes.Buffer
				cmd := exec.Command(b.Binary, "convert", tool, path)
				cmd.Stdout = &out
				cost := Exec(cmd, 0)
				if rows := bytes.Count(out.Bytes(), []byte("\n")) - 1; rows != samples {
					panic(fmt.Sprintf("%d rows from %d samples", rows, samples))
				}
				return cost.Wall
			})[0]
		}
		Figure("convert "+tool+": one minute of samples", convert(60))
		samples := b.Size(8 * 3600)
		Within(fmt.Sprintf("convert %s: %.3g hours of samples", tool, float64(samples)/3600), convert(samples), time.Second)
	}
}
