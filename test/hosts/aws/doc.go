// Package aws checks rendered templates with cfn-lint, and creates their stacks in moto, a mock of AWS,
// on loopback. Nothing here reaches AWS.
package aws
