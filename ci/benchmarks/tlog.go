package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialect"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/tlog"
)

// benchTlog reads real ArduPlane traffic, repeated. Both sides verify every
// checksum, and each run's result is checked against the peer's.
func benchTlog(b *B) {
	small := filepath.Join(b.Root, "internal/test/recording/testdata/gps_input_5hz_ekf_loss_recovery.tlog")
	seed, err := os.ReadFile(small)
	check(err)
	large, medium := repeatTlog(b, seed, b.Size(1e9)), repeatTlog(b, seed, b.Size(50e6))
	size := fmt.Sprintf("%d MB", b.Size(1000))

	var peak float64
	convert := func(out io.Writer, args ...string) time.Duration {
		cmd := exec.Command(b.Binary, append([]string{"convert", "tlog"}, args...)...)
		cmd.Stdout = out
		cost := Exec(cmd, 0)
		peak = max(peak, cost.PeakMB)
		return cost.Wall
	}
	var fixes int
	times := b.Alternate(
		func() time.Duration {
			start := time.Now()
			fixes = decodeTlog(large)
			return time.Since(start)
		},
		func() time.Duration {
			var out bytes.Buffer
			wall := convert(&out, "--counts", large)
			if !bytes.Contains(out.Bytes(), fmt.Appendf(nil, "\nGPS_RAW_INT,%d\n", fixes)) {
				check(fmt.Errorf("gomavlib found %d GPS_RAW_INT, but the counts are\n%s", fixes, &out))
			}
			return wall
		},
		func() time.Duration {
			var rows tlogRows
			wall := convert(&rows, "--message", "GPS_RAW_INT", large)
			if int(rows) != fixes+1 {
				check(fmt.Errorf("gomavlib found %d GPS_RAW_INT, but the CSV has %d lines", fixes, rows))
			}
			return wall
		},
	)
	Faster("Count the messages of a "+size+" tlog", times[1], "gomavlib decoding it", times[0], 3)
	Faster("Filter GPS_RAW_INT out of a "+size+" tlog, to CSV", times[2], "gomavlib decoding it", times[0], 3)

	times = b.Alternate(
		func() time.Duration { return convert(io.Discard, medium) },
		func() time.Duration { return convert(io.Discard, "--counts", small) },
	)
	Figure(fmt.Sprintf("Every field of a %d MB tlog, to CSV", b.Size(50)), times[0])
	Figure("Count the messages of a 150 kB tlog", times[1])
	Under("Peak memory of convert tlog", peak, 50, "MB")
}

func repeatTlog(b *B, seed []byte, size int) string {
	file, err := os.CreateTemp(b.Dir, "*.tlog")
	check(err)
	for written := 0; written < size; written += len(seed) {
		_, err := file.Write(seed)
		check(err)
	}
	check(errors.Join(file.Sync(), file.Close()))
	return file.Name()
}

// decodeTlog returns the number of GPS_RAW_INT messages.
func decodeTlog(path string) (fixes int) {
	file, err := os.Open(path)
	check(err)
	defer file.Close()
	codec := &dialect.ReadWriter{Dialect: ardupilotmega.Dialect}
	reader := &tlog.Reader{ByteReader: bufio.NewReaderSize(file, 128<<10), DialectRW: codec}
	check(errors.Join(codec.Initialize(), reader.Initialize()))
	for {
		entry, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return fixes
		}
		check(err)
		if _, ok := entry.Frame.GetMessage().(*ardupilotmega.MessageGpsRawInt); ok {
			fixes++
		}
	}
}

type tlogRows int

func (r *tlogRows) Write(p []byte) (int, error) {
	*r += tlogRows(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
