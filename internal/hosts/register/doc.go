// Package register keeps the record of a cluster on hosts.
package register
