// Package regression measures today's programs beside those of the baseline commit: `make bench-compat`.
package regression
