//go:build allclouds

package main

// A release's quorate needs no other program. Any other leaves these stores to quorate-backup.
import _ "quorate.dev/quorate/internal/backup/clouds/others"
