package camera

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/internal/config/yamlfile"
)

// fields are the values of a YAML, JSON or XML file by their paths, which are
// in lower case and without underscores: "cameramatrix.data".
type fields map[string]field

type field struct {
	name  string // the path as the file spells it
	words []string
}

func (f fields) has(key string) bool { return f[key].name != "" }

// text returns the value of the first of the keys that the file has, in lower case.
func (f fields) text(keys ...string) string {
	for _, key := range keys {
		if f.has(key) {
			return strings.ToLower(strings.Join(f[key].words, " "))
		}
	}
	return ""
}

func (f fields) add(name string, words []string) error {
	key := strings.ToLower(strings.ReplaceAll(name, "_", ""))
	if f.has(key) {
		return fmt.Errorf("it has %.60s twice: keep one", name)
	}
	f[key] = field{name, words}
	return nil
}

// openCVLines are its header "%YAML:1.0", which is not YAML, and its comments in JSON.
var openCVLines = regexp.MustCompile(`(?m)^(%YAML|[ \t]*//)[^\r\n]*`)

func parseFields(data []byte) (fields, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	f := fields{}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		var root xmlElement
		decoder := xml.NewDecoder(bytes.NewReader(data))
		decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now
		if err := decoder.Decode(&root); err != nil {
			return nil, err
		}
		return f, f.addXML("", root.Children)
	}
	text := jsontext.Value(openCVLines.ReplaceAll(data, nil))
	_ = text.Format() // YAML lacks some of JSON's escapes. What is not JSON stays as it is.
	// Of the messages that "rostopic echo" prints one after the other, this reads the first.
	var document yaml.Node
	err = yaml.NewDecoder(bytes.NewReader(text)).Decode(&document)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("it is no YAML, JSON or XML calibration: %w%s", err, yamlfile.LikelyCause(data))
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("it has no keys: want a calibration as OpenCV, ROS or Kalibr save it, in YAML, JSON or XML")
	}
	return f, f.addYAML("", document.Content[0])
}

func (f fields) addYAML(prefix string, mapping *yaml.Node) (err error) {
	for i := 0; i+1 < len(mapping.Content) && err == nil; i += 2 {
		name, value := prefix+mapping.Content[i].Value, mapping.Content[i+1]
		if value.Kind != yaml.MappingNode {
			err = f.add(name, scalars(value))
		} else if prefix == "" {
			err = f.addYAML(name+".", value)
		}
	}
	return err
}

// scalars flattens a list, or a list of rows.
func scalars(node *yaml.Node) (words []string) {
	if node.Kind != yaml.SequenceNode {
		return strings.Fields(node.Value)
	}
	for _, item := range node.Content {
		words = append(words, scalars(item)...)
	}
	return words
}

type xmlElement struct {
	XMLName  xml.Name
	Text     string       `xml:",chardata"`
	Children []xmlElement `xml:",any"`
}

func (f fields) addXML(prefix string, elements []xmlElement) (err error) {
	for _, e := range elements {
		name := prefix + e.XMLName.Local
		if err != nil || e.XMLName.Local == "_" { // OpenCV's name for the items of a list
			continue
		}
		if len(e.Children) == 0 {
			err = f.add(name, strings.Fields(strings.ReplaceAll(e.Text, `"`, "")))
		} else if prefix == "" {
			err = f.addXML(name+".", e.Children)
		}
	}
	return err
}
