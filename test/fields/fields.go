// Package fields has documents that, between them, set and change every field of the spec.
package fields

import (
	"embed"
	"strings"
)

//go:embed testdata
var files embed.FS

// Stages returns three specs in YAML: one that sets some fields, one that changes each of them, and one
// that clears them as far as they can be. $DIR stands for the given directory.
func Stages(group, dir string) []string {
	text, err := files.ReadFile("testdata/" + group + ".yaml")
	if err != nil {
		panic(err)
	}
	return strings.Split(strings.ReplaceAll(string(text), "$DIR", dir), "\n---\n")
}
