// Package lab runs a Kubernetes cluster of several nodes on one Linux machine,
// and breaks it on request. Everything lives in namespaces that have no route
// out. It needs root. docs/lab.md is the manual.
package lab
