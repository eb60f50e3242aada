package document

import (
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
)

// Source is the content of a file, and the name by which errors call it.
type Source struct {
	Name string
	Data []byte
}

// Load reads a file, or stdin for "-".
func Load(path string, stdin io.Reader) (Source, error) {
	if path == "-" {
		return load("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return Source{}, err
	}
	defer file.Close()
	return load(path, file)
}

func load(name string, from io.Reader) (Source, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		err = fmt.Errorf("%s is over the limit of 1 MiB; put the EtcdCluster in a file of its own", name)
	}
	return Source{Name: name, Data: data}, err
}

// Cluster returns the EtcdCluster, valid and with its defaults.
func (s Source) Cluster() (*v1alpha1.EtcdCluster, error) {
	cluster, err := s.Decode()
	if err == nil {
		err = s.Refuse(cluster.Validate())
	}
	if err != nil {
		return nil, err
	}
	cluster.Spec.Default()
	return cluster, nil
}

// Decode returns the EtcdCluster as it is written, which may not be valid.
func (s Source) Decode() (*v1alpha1.EtcdCluster, error) {
	cluster, problems := parse(s.Data)
	return cluster, s.list(problems)
}

// Refuse is the error for the fields that are wrong, or nil if none is.
func (s Source) Refuse(invalid field.ErrorList) error {
	var problems []string
	for _, problem := range invalid[:min(len(invalid), maxProblems)] {
		problems = append(problems, problem.Error())
	}
	return s.list(problems)
}

func (s Source) list(problems []string) error {
	switch len(problems) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s: %s", s.Name, problems[0])
	}
	return fmt.Errorf("%s has %d problems:\n  %s", s.Name, len(problems), strings.Join(problems, "\n  "))
}
