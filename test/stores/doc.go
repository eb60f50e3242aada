// Package stores runs one suite of backups against MinIO, fake-gcs-server and Azurite, on loopback and over TLS.
// `make e2e-stores` installs them. Nothing here reaches a cloud.
package stores
