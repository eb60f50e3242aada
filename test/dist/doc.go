// Package dist installs what `make dist` wrote, outside the checkout, and runs a drill with it.
// Run it with `make e2e-dist`.
package dist
