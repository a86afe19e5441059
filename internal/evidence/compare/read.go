package compare

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/sat"
	"tierloop/e2e/tlog"
	"tierloop/internal/evidence/results"
)

// quantity is a number in a message, but not the one in a name such as AC-8.6.
var quantity = regexp.MustCompile(`(^|[\s(\[=:,])[-+]?\d+(?:(?:[.,:hm-]|e[-+])\d+)*`)

func readReport(file string, s *side, visit func(record) error) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	lines, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil || !bytes.HasSuffix(content, []byte("\n")) {
		return errors.Join(errors.New("cut short or damaged"), err)
	}
	for _, cells := range lines[min(1, len(lines)):] {
		row := map[string]string{}
		for i, column := range lines[0] {
			row[column] = cells[i]
		}
		// A message quotes measured values and paths, which differ in any two runs.
		message := strings.ReplaceAll(row["error_message"], "run-"+s.Run.ID, "run-ID")
		row["error_message"] = quantity.ReplaceAllString(message, "${1}N")
		object, _ := json.Marshal(row) // strings always encode
		if err := visit(record{row["test_id"] + " " + row["fc_adapter"] + "/" + row["vio_strategy"], object}); err != nil {
			return err
		}
	}
	return nil
}

func readAudit(file string, _ *side, visit func(record) error) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	for decoder := json.NewDecoder(in); ; {
		var object json.RawMessage
		var tile sat.Entry
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cut short or damaged: %w", err)
		}
		if err := json.Unmarshal(object, &tile); err != nil {
			return err
		}
		if err := visit(record{fmt.Sprintf("tile at %.7f,%.7f zoom %d", tile.Latitude, tile.Longitude, tile.Zoom), object}); err != nil {
			return err
		}
	}
}

func readPositions(file string, _ *side, visit func(record) error) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	if filepath.Base(file) == results.FCTlog {
		return readGPSInput(in, visit)
	}
	return readSensorGPS(bufio.NewReader(in), visit)
}

// position has no key without a fix: how often a SUT says that it has none
// depends on how long it took to start.
func position(key string, fixType int, lat, lon int32, altM float64) record {
	if fixType < 2 {
		return record{}
	}
	alt, err := json.Marshal(altM)
	if err != nil {
		alt = fmt.Appendf(nil, `"%g"`, altM) // NaN or infinite
	}
	return record{key, fmt.Appendf(nil, `{"lat_e7":%d,"lon_e7":%d,"alt_m":%s}`, lat, lon, alt)}
}

func readGPSInput(in io.Reader, visit func(record) error) error {
	for log := tlog.NewReader(in); ; {
		r, err := log.Next()
		if damage := log.Damage().String(); errors.Is(err, io.EOF) && damage != "" {
			return fmt.Errorf("cut short or damaged: %s", damage)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if gps, ok := mavlink.As[*ardupilotmega.MessageGpsInput](r.Frame); ok {
			// A tlog also holds what a scenario injected. Keeping senders apart
			// takes the timing out of how they interleave.
			key := fmt.Sprint("GPS_INPUT from ", r.Frame.Source())
			if linkID, _ := r.Frame.Signature(); r.Frame.Signed() {
				key += fmt.Sprint(" link ", linkID)
			}
			if err := visit(position(key, int(gps.FixType), gps.Lat, gps.Lon, float64(gps.Alt))); err != nil {
				return err
			}
		}
	}
}

func readSensorGPS(in io.Reader, visit func(record) error) error {
	for r, err := range link.ReadMSPLog(in) {
		if err != nil {
			return fmt.Errorf("cut short or damaged: %w", err)
		}
		frame, err := msp.Parse(r.Bytes)
		if err != nil || !r.SentBySUT() {
			continue // noise, or not the SUT's
		}
		if gps, ok := frame.Message().(msp.SensorGPS); ok {
			if err := visit(position("MSP2_SENSOR_GPS", int(gps.FixType), gps.Lat, gps.Lon, float64(gps.Alt)/100)); err != nil {
				return err
			}
		}
	}
	return nil
}
