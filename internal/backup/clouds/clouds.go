// Package clouds links S3. Only a program's main package imports it, since that is slow to compile.
package clouds

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"quorate.dev/quorate/internal/backup/store"
)

func init() {
	store.Clouds[s3blob.Scheme] = store.Cloud{Open: openS3, Status: statusOfS3, TuneUpload: tuneS3, MaxParts: 10_000}
}

// openS3 sends another's store no checksum in a trailer, unless that is asked for: many of them refuse it.
func openS3(ctx context.Context, place *url.URL) (*blob.Bucket, error) {
	const checksums = "request_checksum_calculation"
	query := place.Query()
	endpoint := cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if endpoint != "" && !query.Has(checksums) && os.Getenv("AWS_REQUEST_CHECKSUM_CALCULATION") == "" {
		query.Set(checksums, "when_required")
		place.RawQuery = query.Encode()
	}
	return new(s3blob.URLOpener).OpenBucketURL(ctx, place)
}

func statusOfS3(err error) int {
	var answered interface{ HTTPStatusCode() int }
	if errors.As(err, &answered) {
		return answered.HTTPStatusCode()
	}
	return 0
}

// tuneS3 stops the uploader from holding an object's first 16 MiB on top of its parts.
func tuneS3(bucket *blob.Bucket, as func(any) bool) {
	var client *s3.Client
	var uploader *transfermanager.Client
	if !bucket.As(&client) || !as(&uploader) {
		return
	}
	var sender transfermanager.S3APIClient = client
	checksums := client.Options().RequestChecksumCalculation
	if checksums == aws.RequestChecksumCalculationWhenRequired {
		sender = withMD5{client}
	}
	*uploader = *transfermanager.New(sender, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.Concurrency, o.MultipartUploadThreshold = store.PartSize, store.PartsAtOnce, store.PartSize
		o.RequestChecksumCalculation = checksums
	})
}

// withMD5 sends the checksum that every store knows. A bucket with Object Lock takes no upload that has none.
type withMD5 struct{ *s3.Client }

var addMD5 = s3.WithAPIOptions(smithyhttp.AddContentChecksumMiddleware)

func (c withMD5) PutObject(ctx context.Context, input *s3.PutObjectInput, options ...func(*s3.Options)) (*s3.PutObjectOutput, error) {
	return c.Client.PutObject(ctx, input, append([]func(*s3.Options){addMD5}, options...)...)
}

func (c withMD5) UploadPart(ctx context.Context, input *s3.UploadPartInput, options ...func(*s3.Options)) (*s3.UploadPartOutput, error) {
	return c.Client.UploadPart(ctx, input, append([]func(*s3.Options){addMD5}, options...)...)
}
