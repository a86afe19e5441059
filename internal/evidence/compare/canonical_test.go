package compare

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var samples = []string{
	`{"b":[1.50,-0,0,-0.0,0.000001,0.0000001,100.0,1e2,12345678901234567890,0.30000000000000004,true,null,[],{}],"a":{"z":"\u0041\n\"","y":"é"}}`,
	` { "\ufb33" : 1 , "😀" : -10.010 , "" : false , "a" : "\ud800" , "b" : 2 } `,
	`{"a":1,"b":{"c":1,"d":[{"e":0.5}]},"c":123456789.012345,"d":"x","e":1,"f":1,"g":1,"h":1,"i":1,"j":1,"k":1,"l":1,"m":1,"n":1}`,
}

func agreesWithJSONText(t *testing.T, in []byte) {
	want := jsontext.Value(in).Clone()
	wantErr := want.Canonicalize(keepIntegers)
	sound := jsontext.Value(in).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	got, err := new(canonicaliser).of(in)
	if (err == nil) != (wantErr == nil) || errors.Is(err, errSyntax) == sound || err == nil && string(got) != string(want) {
		t.Fatalf("%q\ngot  %s, %v\nwant %s, %v", in, got, err, want, wantErr)
	}
}

func TestCanonicalFormAgreesWithJSONText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := []byte(samples[random.IntN(len(samples))])
		for range random.IntN(3) {
			const marks = " \"\\,:{}[]0019.-eab\xff\x00"
			text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
		}
		agreesWithJSONText(t, text)
		agreesWithJSONText(t, strconv.AppendFloat(nil, random.NormFloat64()*[]float64{1e-6, 1, 1e9}[random.IntN(3)], 'f', random.IntN(18), 64))
	}
}

func FuzzCanonicalForm(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(agreesWithJSONText)
}
