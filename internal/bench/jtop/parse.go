package jtop

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	space     = " \t\r\n"
	maxFields = 512 // several times the longest record known
)

var errCut = errors.New("the record is cut short")

// Parse reads one record. Flat JSON and a printed Python dictionary differ
// only in their quotes and in how they show times, so one scanner reads both.
func Parse(record string) (Sample, error) {
	rest, ok := strings.CutPrefix(strings.TrimLeft(record, space), "{")
	if !ok {
		return Sample{}, ErrNoSample
	}
	fields := make([]field, 0, 48)
	for {
		rest = strings.TrimLeft(rest, space+",")
		if strings.HasPrefix(rest, "}") {
			return newSample(fields)
		}
		var f field
		var err error
		if f.key, rest, err = quoted(rest); err != nil {
			return Sample{}, err
		}
		if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, space), ":"); !ok || len(fields) == maxFields {
			return Sample{}, ErrNoSample
		}
		if f.value, rest, err = value(strings.TrimLeft(rest, space)); err != nil {
			return Sample{}, err
		}
		fields = append(fields, f)
	}
}

func quoted(text string) (content, rest string, err error) {
	if text == "" {
		return "", "", errCut
	}
	if text[0] != '"' && text[0] != '\'' {
		return "", "", fmt.Errorf("want a quoted name at %.20q", text)
	}
	escaped := false
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			escaped = true
			i++
		case text[0]:
			if escaped && text[0] == '"' {
				var decoded string
				err := json.Unmarshal([]byte(text[:i+1]), &decoded)
				return decoded, text[i+1:], err
			}
			return text[1:i], text[i+1:], nil
		}
	}
	return "", "", errCut
}

func value(text string) (content, rest string, err error) {
	end := strings.IndexAny(text, `,}("'{[`)
	switch {
	case end < 0:
		return "", "", errCut
	case text[end] == ',' || text[end] == '}':
		if content = strings.TrimRight(text[:end], space); content == "null" || content == "None" {
			content = ""
		}
		return content, text[end:], nil
	case text[end] == '{' || text[end] == '[':
		return "", "", fmt.Errorf("%w: it is nested; log jetson.stats or jetson.json(stats=True)", ErrNoSample)
	case text[end] != '(':
		return quoted(text)
	}
	arguments, rest, ok := strings.Cut(text[end+1:], ")")
	if !ok {
		return "", "", errCut
	}
	content, err = pythonTime(text[:end], arguments)
	return content, rest, err
}

// pythonTime turns the repr of a datetime or a timedelta into its str.
func pythonTime(class, arguments string) (string, error) {
	keywords := map[string]int{"days": 0, "seconds": 1, "microseconds": 2}
	var n [7]int
	for i, argument := range strings.SplitN(arguments, ",", len(n)) {
		if keyword, number, ok := strings.Cut(argument, "="); ok {
			i, argument = keywords[strings.Trim(keyword, space)], number
		}
		var err error
		if n[i], err = strconv.Atoi(strings.Trim(argument, space)); err != nil {
			return "", fmt.Errorf("cannot read %.20s(%.40s)", class, arguments)
		}
	}
	switch class {
	case "datetime.datetime":
		text := fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d.%06d", n[0], n[1], n[2], n[3], n[4], n[5], n[6])
		return strings.TrimSuffix(text, ".000000"), nil
	case "datetime.timedelta":
		return fmt.Sprintf("%d days, 0:00:%d.%06d", n[0], n[1], n[2]), nil
	}
	return "", fmt.Errorf("cannot read a %.40s", class)
}
