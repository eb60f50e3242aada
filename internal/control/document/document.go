// Package document reads an EtcdCluster from a file as people really save it.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"quorate.dev/quorate/api/v1alpha1"
)

// MaxSize is the size limit of a file.
const MaxSize = 1 << 20

const header = "apiVersion: quorate.dev/v1alpha1 and kind: EtcdCluster"

// Default is the document of a cluster that nobody has described.
func Default() *v1alpha1.EtcdCluster {
	cluster := &v1alpha1.EtcdCluster{}
	cluster.APIVersion, cluster.Kind, cluster.Name = v1alpha1.GroupVersion.String(), v1alpha1.Kind, v1alpha1.DefaultName
	cluster.Spec.Default()
	return cluster
}

// ReadFile reads a file, or stdin for "-".
func ReadFile(path string, stdin io.Reader) (*v1alpha1.EtcdCluster, error) {
	source, err := Load(path, stdin)
	if err != nil {
		return nil, err
	}
	return source.Cluster()
}

// Read returns the one EtcdCluster among YAML or JSON documents, valid and with its defaults.
func Read(name string, from io.Reader) (*v1alpha1.EtcdCluster, error) {
	source, err := load(name, from)
	if err != nil {
		return nil, err
	}
	return source.Cluster()
}

func parse(data []byte) (*v1alpha1.EtcdCluster, []string) {
	node, err := find(data)
	if err != nil {
		return nil, []string{err.Error()}
	}
	c := &converter{budget: maxNodes}
	encoded := c.convert(node, reflect.TypeFor[v1alpha1.EtcdCluster](), "")
	if len(c.problems) > 0 {
		return nil, c.problems
	}
	cluster := &v1alpha1.EtcdCluster{}
	if err := json.Unmarshal(encoded, cluster); err != nil {
		return nil, []string{err.Error()}
	}
	if want := v1alpha1.GroupVersion.String(); cluster.APIVersion != want {
		return nil, []string{fmt.Sprintf("apiVersion: %q is not known; use %s", cluster.APIVersion, want)}
	}
	if cluster.Name == "" {
		cluster.Name = v1alpha1.DefaultName
	}
	return cluster, nil
}

// find picks the EtcdCluster out of a stream of documents and lists.
func find(data []byte) (*yaml.Node, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if json.Valid(data) { // YAML has no place for tabs, and valid JSON has them only between tokens.
		data = bytes.ReplaceAll(data, []byte("\t"), []byte(" "))
	}
	var found []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(err, data)
		}
		candidates := document.Content
		if len(candidates) == 1 && strings.HasSuffix(child(candidates[0], "kind").Value, "List") {
			candidates = child(candidates[0], "items").Content
		}
		for _, candidate := range candidates {
			if child(candidate, "kind").Value == v1alpha1.Kind {
				found = append(found, candidate)
			}
		}
	}
	switch len(found) {
	case 0:
		return nil, errors.New("there is no EtcdCluster in it; a cluster's document has " + header)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("there are EtcdClusters at lines %d and %d; give each cluster a file of its own", found[0].Line, found[1].Line)
}

func syntaxError(err error, data []byte) error {
	message := "it is not valid YAML or JSON: " + strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case bytes.Contains(data, []byte("\n\t")):
		message += "; indent with spaces, not tabs"
	case bytes.ContainsRune(data, '\u00a0'):
		message += "; replace its no-break spaces, as from a web page, with plain ones"
	case bytes.HasPrefix(data, []byte("```")):
		message += "; remove the ``` lines around it"
	}
	return errors.New(message)
}

// child returns the value of a mapping's key, or an empty node.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}
