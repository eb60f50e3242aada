package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxNodes, maxText and maxDepth bound what aliases can expand to.
	maxText     = 2 * MaxSize
	maxNodes    = 100_000
	maxDepth    = 64
	maxProblems = 20
)

var (
	null        = json.RawMessage("null")
	untyped     = reflect.TypeFor[json.RawMessage]()
	unmarshaler = reflect.TypeFor[json.Unmarshaler]()
)

// converter turns YAML into the JSON of a Go type. Knowing the type lets it name every misfit by its
// path and line, and read `zones: [1, 2]` as text.
type converter struct {
	budget, text, depth int
	problems            []string
}

func (c *converter) refuse(node *yaml.Node, path, format string, args ...any) json.RawMessage {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, fmt.Sprintf("line %d: %s: %s", node.Line, strings.TrimPrefix(path, "."), fmt.Sprintf(format, args...)))
	}
	return null
}

// spend reports whether one more node may be read.
func (c *converter) spend(node *yaml.Node) bool {
	c.text += len(node.Value)
	if c.budget--; c.budget >= 0 && c.text <= maxText && c.depth < maxDepth {
		return true
	}
	if c.budget >= -1 {
		c.refuse(node, "the document", "it expands to over %d values, %d levels or %d MiB; write it out without aliases", maxNodes, maxDepth, maxText>>20)
	}
	c.budget = -2
	return false
}

func (c *converter) convert(node *yaml.Node, to reflect.Type, path string) json.RawMessage {
	if !c.spend(node) {
		return null
	}
	c.depth++
	defer func() { c.depth-- }()
	for to.Kind() == reflect.Pointer {
		to = to.Elem()
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return c.convert(node.Alias, to, path)
	case node.ShortTag() == "!!null" || path == ".status":
		return null
	case path == flagsPath:
		return c.mapping(c.pastedFlags(node), to, path)
	case to == untyped:
		return c.untyped(node, path)
	case reflect.PointerTo(to).Implements(unmarshaler):
		return c.selfReading(node, to, path)
	case to.Kind() == reflect.Struct || to.Kind() == reflect.Map:
		return c.mapping(node, to, path)
	case to.Kind() == reflect.Slice:
		return c.sequence(node, to.Elem(), path)
	}
	return c.scalar(node, to, path)
}

func (c *converter) untyped(node *yaml.Node, path string) json.RawMessage {
	switch node.Kind { //nolint:exhaustive // All else is a scalar.
	case yaml.MappingNode:
		return c.mapping(node, reflect.MapOf(reflect.TypeFor[string](), untyped), path)
	case yaml.SequenceNode:
		return c.sequence(node, untyped, path)
	}
	return natural(node)
}

func (c *converter) sequence(node *yaml.Node, of reflect.Type, path string) json.RawMessage {
	if node.Kind != yaml.SequenceNode {
		return c.refuse(node, path, "it must be a list, such as [a, b]")
	}
	items := make([][]byte, len(node.Content))
	for i, item := range node.Content {
		items[i] = c.convert(item, of, path+"["+strconv.Itoa(i)+"]")
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
}

func (c *converter) mapping(node *yaml.Node, to reflect.Type, path string) json.RawMessage {
	if node.Kind != yaml.MappingNode {
		return c.refuse(node, path, "it must hold names and their values, such as {name: value}")
	}
	var members [][]byte
	for _, entry := range c.entries(node, path) {
		name := entry.key.Value
		of, known := fieldType(to, name)
		at := path + "." + name[:min(len(name), maxFieldName)]
		if !known {
			c.refuse(entry.key, at, "unknown field; %s", suggest(to, name))
			continue
		}
		members = append(members, fmt.Appendf(nil, "%s:%s", quote(name), c.convert(entry.value, of, at)))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own entries, and then those that it merges in and does not override.
func (c *converter) entries(node *yaml.Node, path string) []entry {
	var entries []entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content) && c.spend(node.Content[i]); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		switch line, repeated := lines[key.Value]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			c.refuse(key, path+"."+key.Value, "duplicate key, first set at line %d; keep one", line)
		default:
			lines[key.Value], entries = key.Line, append(entries, entry{key, value})
		}
	}
	c.depth++
	defer func() { c.depth-- }()
	for _, source := range merged {
		if !c.spend(source) {
			break
		}
		for _, inherited := range c.entries(resolved(source), path) {
			if _, overridden := lines[inherited.key.Value]; !overridden {
				lines[inherited.key.Value], entries = inherited.key.Line, append(entries, inherited)
			}
		}
	}
	return entries
}
