package layout

import (
	"io/fs"
	"os"
	"slices"
	"testing"
)

func TestInternalHasAtMostTwelveFolders(t *testing.T) {
	entries, err := os.ReadDir("../../internal")
	if err != nil {
		t.Fatal(err)
	}
	if folders := slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }); len(folders) > 12 {
		t.Errorf("internal/ has %d folders, too many to take in at a glance; put the new package into one of the layers: %v", len(folders), folders)
	}
}
