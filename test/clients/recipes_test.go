//go:build e2e && linux

package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recipe is the spec of one in examples/recipes.
func recipe(name string) string {
	_, spec, _ := strings.Cut(string(must(os.ReadFile("../../examples/recipes/"+name+"/cluster.yaml"))), "\nspec:")
	return strings.TrimSpace(strings.ReplaceAll(spec, "\n  ", "\n"))
}

// secret writes one of spec.secrets to a new directory.
func secret(t *testing.T, c *local.Cluster, name string) pki.Dir {
	to := t.TempDir()
	c.Run("credentials", "--to", to)
	return pki.Dir(filepath.Join(to, name))
}
