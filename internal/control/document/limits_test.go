package document

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachStatedLimitIsTakenAndOneMoreIsRefused(t *testing.T) {
	for _, c := range []struct {
		spec, item string
		limit      int
	}{
		{"{placement: {zones: [%s]}}", "z#, ", 16},
		{"{etcd: {flags: {%s}}}", "flag-#: 1, ", 100},
		{"{etcd: {flags: {a: %s}}}", "x", 1024},
		{"{tls: {extraNames: [%s]}}", "n#.example.com, ", 32},
		{"{auth: {users: [%s]}}", "{name: u#}, ", 100},
		{"{auth: {users: [{name: u, permissions: [%s]}]}}", "{prefix: /#/}, ", 32},
		{"{auth: {users: [{name: u, keys: [%s]}]}}", "{key: /#}, ", 32},
		{"{auth: {users: [{name: u, permissions: [{prefix: %s}]}]}}", "x", 256},
		{"{secrets: [%s]}", "{name: s#}, ", 32},
		{"{secrets: [{name: s, keys: {%s}}]}", "k#: ca.crt, ", 16},
		{"{secrets: [{name: s, labels: {%s}}]}", "l#: v, ", 16},
		{"{adopt: {endpoints: [%s]}}", "'http://h#:2379', ", 9},
	} {
		read := func(count int) error {
			var items strings.Builder
			for i := range count {
				items.WriteString(strings.ReplaceAll(c.item, "#", fmt.Sprint(i)))
			}
			_, err := Read("file", strings.NewReader(head+"spec: "+fmt.Sprintf(c.spec, items.String())))
			return err
		}
		if err := read(c.limit); err != nil {
			t.Errorf("%s with %d: %.300v", c.spec, c.limit, err)
		}
		if err := read(c.limit + 1); err == nil || !strings.Contains(err.Error(), fmt.Sprint(c.limit)) {
			t.Errorf("%s with one over %d: %.300v", c.spec, c.limit, err)
		}
	}
}
