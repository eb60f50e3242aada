// Package clouds links S3. Only a program's main package imports it, since that is slow to compile.
package clouds

import (
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // s3://

	"quorate.dev/quorate/internal/backup/store"
)

func init() { store.TuneUpload = tuneS3 }

// tuneS3 stops the uploader from holding an object's first 16 MiB on top of its parts.
func tuneS3(bucket *blob.Bucket, as func(any) bool) {
	var client *s3.Client
	var uploader *transfermanager.Client
	if bucket.As(&client) && as(&uploader) {
		*uploader = *transfermanager.New(client, func(o *transfermanager.Options) {
			o.PartSizeBytes, o.Concurrency, o.MultipartUploadThreshold = store.PartSize, store.PartsAtOnce, store.PartSize
			o.RequestChecksumCalculation = client.Options().RequestChecksumCalculation
		})
	}
}
