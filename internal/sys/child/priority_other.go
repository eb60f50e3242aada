//go:build !linux

package child

// Yield does nothing: only Linux has such a policy.
func Yield() {}

func stopYielding() (resume func()) { return func() {} }
