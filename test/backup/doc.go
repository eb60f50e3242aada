// Package backup tests backups, restores and recovery on real local clusters. With the tag e2e it also needs
// the programs that `make e2e-backup` installs.
package backup
