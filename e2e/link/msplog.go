package link

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"tierloop/e2e/msp"
)

// mspLine is one line of the MSP log. Hex is the record; what follows it is
// decoded from it, for people and jq.
type mspLine struct {
	Time      time.Time `json:"time"`
	Direction string    `json:"direction"`
	Origin    string    `json:"origin"`
	Hex       string    `json:"hex"`
}

// WriteMSPLog writes records as JSON lines until they end.
func WriteMSPLog(w io.Writer, records iter.Seq2[Record, error]) error {
	out := json.NewEncoder(w)
	for r, err := range records {
		if err != nil {
			return err
		}
		line := struct {
			mspLine
			Kind    string      `json:"kind"`
			Command string      `json:"command,omitempty"`
			Fields  msp.Message `json:"fields,omitempty"`
		}{mspLine: mspLine{r.Time.UTC(), r.Direction.String(), r.Origin.String(), hex.EncodeToString(r.Bytes)}, Kind: "noise"}
		if f, err := msp.Parse(r.Bytes); err == nil {
			line.Kind, line.Command, line.Fields = f.Kind.String(), f.Command.String(), f.Message()
		}
		if err := out.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// ReadMSPLog yields the records of an MSP log, or an error once. A last line
// that was cut short gives io.ErrUnexpectedEOF.
func ReadMSPLog(r io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		in := json.NewDecoder(bufio.NewReader(r))
		for n := 1; ; n++ {
			record, err := readMSPLine(in)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Record{}, fmt.Errorf("MSP log, record %d: %w", n, err))
				return
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}

func readMSPLine(in *json.Decoder) (Record, error) {
	var line mspLine
	if err := in.Decode(&line); err != nil {
		return Record{}, err
	}
	var r Record
	directionErr, originErr := r.Direction.UnmarshalText([]byte(line.Direction)), r.Origin.UnmarshalText([]byte(line.Origin))
	bytes, hexErr := hex.DecodeString(line.Hex)
	_, frameErr := msp.Parse(bytes)
	r.Time, r.Noise, r.Bytes = line.Time, frameErr != nil, bytes
	return r, errors.Join(directionErr, originErr, hexErr)
}
