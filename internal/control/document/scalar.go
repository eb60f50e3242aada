package document

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxQuantity keeps a number of absurd length from taking long to read.
const maxQuantity = 40

// booleans has YAML 1.1's spellings too, so that a file means here what it means to kubectl.
var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

var examples = map[reflect.Type]string{
	reflect.TypeFor[resource.Quantity](): "a quantity, such as 4Gi or 512Mi, or 500m of a CPU",
	reflect.TypeFor[metav1.Duration]():   "a time with its unit, such as 30s, 10m or, for a day, 24h",
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // A string always encodes.
	return quoted
}

// natural is a scalar as the JSON type that it looks like.
func natural(node *yaml.Node) json.RawMessage {
	var whole int64
	switch truth, isBool := booleans[strings.ToLower(node.Value)]; {
	case isBool && node.Style == 0:
		return strconv.AppendBool(nil, truth)
	case node.ShortTag() == "!!int" && node.Decode(&whole) == nil:
		return strconv.AppendInt(nil, whole, 10)
	case node.ShortTag() == "!!float" && json.Valid([]byte(node.Value)):
		return json.RawMessage(node.Value)
	}
	return quote(node.Value)
}

func (c *converter) scalar(node *yaml.Node, to reflect.Type, path string) json.RawMessage {
	truth, isBool := booleans[strings.ToLower(node.Value)]
	switch {
	case node.Kind != yaml.ScalarNode:
		return c.refuse(node, path, "it must be a single value")
	case to.Kind() == reflect.String:
		return quote(node.Value)
	case to.Kind() == reflect.Bool && isBool:
		return strconv.AppendBool(nil, truth)
	case to.Kind() == reflect.Bool:
		return c.refuse(node, path, "%q must be true or false", node.Value)
	}
	number := json.RawMessage(strings.TrimSuffix(strings.Trim(string(natural(node)), `"`), ".0"))
	if string(number) == "null" || json.Unmarshal(number, reflect.New(to).Interface()) != nil {
		return c.refuse(node, path, "%q must be a whole number of a usual size", node.Value)
	}
	return number
}

// selfReading converts a value whose type has its own JSON form, and has the type try it.
func (c *converter) selfReading(node *yaml.Node, to reflect.Type, path string) json.RawMessage {
	value := c.untyped(node, path)
	example, known := examples[to]
	if known && string(value) == "0" {
		return quote("0")
	}
	if _, exponent, _ := strings.Cut(strings.ToLower(node.Value), "e"); known && (len(node.Value) > maxQuantity || len(exponent) > 3) {
		return c.refuse(node, path, "it is out of range; use %s", example)
	}
	switch err := json.Unmarshal(value, reflect.New(to).Interface()); {
	case err == nil:
		return value
	case known:
		return c.refuse(node, path, "%q must be %s", node.Value, example)
	default:
		return c.refuse(node, path, "%v", err)
	}
}
