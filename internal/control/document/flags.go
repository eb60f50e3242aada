package document

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// flagsPath is the one place that people fill by pasting from other files.
const flagsPath = ".spec.etcd.flags"

// pastedFlags returns the flags as a mapping of those that have a value. They may be written as a mapping, as
// the list of a pod's arguments or variables or of kubeadm's extraArgs, or as the lines of a command or a file of variables.
func (c *converter) pastedFlags(node *yaml.Node) *yaml.Node {
	flags := &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	add := func(key, value *yaml.Node) {
		if value := resolved(value); value.ShortTag() != "!!null" && (value.Kind == yaml.MappingNode || value.Value != "" || len(value.Content) > 0) {
			flags.Content = append(flags.Content, key, value)
		}
	}
	switch node.Kind {
	case yaml.MappingNode:
		for _, e := range c.entries(node, flagsPath) {
			if resolved(e.value).ShortTag() == "!!null" && strings.Contains(e.key.Value, "=") {
				add(splitFlag(e.key.Value, e.key.Line))
			} else {
				add(e.key, e.value)
			}
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			switch item = resolved(item); {
			case !c.spend(item):
			case item.Kind == yaml.ScalarNode:
				add(splitFlag(item.Value, item.Line))
			case child(item, "name").Value != "" && len(item.Content) == 4 && child(item, "value").Kind != 0:
				add(child(item, "name"), child(item, "value"))
			default:
				c.refuse(item, flagsPath, "write each flag in a list as --name=value, or as {name: NAME, value: VALUE}")
			}
		}
	default:
		for i, text := range slices.Collect(strings.Lines(node.Value)) {
			if text = strings.Trim(text, " \t\r\n\\"); text != "" && text[0] != '#' && c.spend(&yaml.Node{Line: node.Line}) {
				add(splitFlag(strings.TrimPrefix(text, "export "), node.Line+i+1))
			}
		}
	}
	return flags
}

// splitFlag reads name=value, "name value", or a name alone, which turns something on. Several flags in one text
// keep their spaces, and are then refused for their name.
func splitFlag(text string, line int) (key, value *yaml.Node) {
	name, rest := text, "true"
	if at := strings.IndexAny(text, "= "); at >= 0 && !strings.Contains(text, " --") && !strings.Contains(text, " ETCD_") {
		name, rest = text[:at], strings.Trim(text[at+1:], `"' `)
	}
	scalar := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: line}
	}
	return scalar(name), scalar(rest)
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
