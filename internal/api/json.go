package api

import (
	"io"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tierloop/internal/evidence/results"
)

// On the routes, a duration is a number of seconds and a time is Unix seconds, to
// the microsecond. A number that is not finite is "NaN", "+Inf" or "-Inf".
var options = json.JoinOptions(
	json.RejectUnknownMembers(true), // a mistyped limit would leave a value unjudged
	json.MatchCaseInsensitiveNames(true),
	jsontext.AllowInvalidUTF8(true),
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalFunc(func(v float64) ([]byte, error) { return results.Number(v).MarshalJSON() }),
		json.MarshalFunc(func(d time.Duration) ([]byte, error) { return results.Number(d.Seconds()).MarshalJSON() }),
		json.MarshalFunc(func(t time.Time) ([]byte, error) {
			if t.IsZero() {
				return []byte("null"), nil
			}
			return results.Number(float64(t.UnixMicro()) / 1e6).MarshalJSON()
		}),
	)),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		fromNumber(func(v float64) float64 { return v }),
		fromNumber(func(seconds float64) time.Duration { return time.Duration(math.Round(bounded(seconds) * 1e9)) }),
		fromNumber(func(seconds float64) time.Time { return time.UnixMicro(int64(math.Round(bounded(seconds) * 1e6))) }),
	)),
)

// bounded keeps seconds within what a Duration holds.
func bounded(seconds float64) float64 { return min(max(seconds, -9e9), 9e9) }

func fromNumber[T any](convert func(float64) T) *json.Unmarshalers {
	return json.UnmarshalFunc(func(text []byte, v *T) error {
		if string(text) == "null" {
			return nil
		}
		var n results.Number
		err := n.UnmarshalJSON(text)
		*v = convert(float64(n))
		return err
	})
}

// Encode writes a request or an answer.
func Encode(w io.Writer, v any) error { return json.MarshalWrite(w, v, options) }

// Decode reads a request or an answer.
func Decode(r io.Reader, v any) error { return json.UnmarshalRead(r, v, options) }
