package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema is the part of OpenAPI that the page shows.
type schema struct {
	Type, Description    string
	Default              json.RawMessage
	Enum                 []string
	Required             []string
	Properties           map[string]schema
	Items                *schema
	AdditionalProperties *schema
	IntOrString          bool `json:"x-kubernetes-int-or-string"`
}

// borrowed are the fields whose types are Kubernetes' own, and are described there.
var borrowed = []string{"status.conditions", "spec.networkPolicy.clients", "spec.image.pullSecrets"}

func apiPage(crdPath string) ([]byte, error) {
	data, err := os.ReadFile(crdPath)
	if err != nil {
		return nil, err
	}
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return nil, err
	}
	var page bytes.Buffer
	page.WriteString(notice + "# The EtcdCluster\n\n`apiVersion: quorate.dev/v1alpha1`, `kind: EtcdCluster`. One document serves Kubernetes, hosts and\n" +
		"`quorate up`. Off Kubernetes, `quorate status -o json` prints the status.\n")
	for _, part := range []string{"spec", "status"} {
		fmt.Fprintf(&page, "\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", part)
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part].writeFields(&page, part)
	}
	return page.Bytes(), nil
}

func (s schema) writeFields(page *bytes.Buffer, path string) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		field, at := s.Properties[name], path+"."+name
		meaning := strings.Join(strings.Fields(field.Description), " ")
		if slices.Contains(s.Required, name) {
			meaning += " Required."
		}
		if field.Default != nil && field.Type != "object" {
			meaning += fmt.Sprintf(" Default: `%s`.", field.Default)
		}
		_, short, _ := strings.Cut(at, ".")
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", short, field.kind(), strings.ReplaceAll(meaning, "|", `\|`))
		switch {
		case slices.Contains(borrowed, at):
		case field.Items != nil:
			field.Items.writeFields(page, at+"[]")
		default:
			field.writeFields(page, at)
		}
	}
}

func (s schema) kind() string {
	switch {
	case len(s.Enum) > 0:
		return "`" + strings.Join(s.Enum, "`, `") + "`"
	case s.IntOrString:
		return "quantity"
	case s.Items != nil:
		return "list"
	case s.AdditionalProperties != nil:
		return "map"
	}
	return cmp.Or(s.Type, "any")
}
