// Package layout checks the shape of the tree. depguard, in .golangci.yml, checks its layers.
package layout
