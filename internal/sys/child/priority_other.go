//go:build !linux

package child

// Yield does nothing: only Linux has such a policy.
func Yield() {}

func stopYielding() (resume func()) { return func() {} }

// WhenIdle does the work at once.
func WhenIdle(work func()) { work() }
