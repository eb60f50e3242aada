// Package compat shows that today's code works with all that the commit in package baseline made, and
// beside its programs. `make compat-quick` runs it with the tag compat, and `make compat` adds the tag long.
// The operator's part needs the lab, and is in test/e2e.
package compat
