package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Shards is a directory of the results of campaigns that found nothing, so that a long one can be resumed.
// The empty one keeps nothing.
type Shards string

func (s Shards) path(place string, seed uint64) string {
	return filepath.Join(string(s), fmt.Sprintf("%s-%d.json", place, seed))
}

// Has reports whether a seed has passed.
func (s Shards) Has(place string, seed uint64) bool {
	_, err := os.Stat(s.path(place, seed))
	return s != "" && err == nil
}

// Keep notes that a seed has passed.
func (s Shards) Keep(place string, result Result) error {
	if s == "" {
		return nil
	}
	data, err := json.Marshal(result)
	return errors.Join(err, os.MkdirAll(string(s), 0o750), os.WriteFile(s.path(place, result.Seed), data, 0o600))
}

// Sum adds up the shards of a place, or with "*" of all.
func (s Shards) Sum(place string) (Result, error) {
	sum := Result{Kinds: map[string]int{}}
	paths, err := filepath.Glob(filepath.Join(string(s), place+"-*.json"))
	for _, path := range paths {
		var one Result
		data, unread := os.ReadFile(path)
		err = errors.Join(err, unread, json.Unmarshal(data, &one))
		sum.Faults, sum.Changes = sum.Faults+one.Faults, sum.Changes+one.Changes
		sum.Acknowledged, sum.Failed = sum.Acknowledged+one.Acknowledged, sum.Failed+one.Failed
		for kind, count := range one.Kinds {
			sum.Kinds[kind] += count
		}
	}
	return sum, err
}

// Rarer lists the kinds that occurred fewer times than that.
func (r Result) Rarer(least int) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Kinds)), func(kind string) bool { return r.Kinds[kind] >= least })
}
