// Package others links Google's and Azure's stores, which would be a fifth of the work of compiling quorate.
package others

import (
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"

	"quorate.dev/quorate/internal/backup/store"
)

func init() {
	store.Clouds[gcsblob.Scheme] = store.Cloud{Open: openGoogle, Status: statusOfGoogle}
	store.Clouds[azureblob.Scheme] = store.Cloud{Open: openAzure, Status: statusOfAzure, MaxParts: 50_000}
}
