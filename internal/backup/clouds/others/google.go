package others

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

const (
	tokenLimit = 30 * time.Second
	// attempts is as many as S3's library makes. Google's would go on until the caller gave up, and hide the cause.
	attempts = 3
)

// openGoogle adds the parameter endpoint to gocloud's. gocloud's own opener would also print that it has no
// credentials, and go on without any for as long as the process lives.
func openGoogle(ctx context.Context, place *url.URL) (*blob.Bucket, error) {
	query := place.Query()
	opener := &gcsblob.URLOpener{Client: gcp.NewAnonymousHTTPClient(gcp.DefaultTransport())}
	if query.Has("endpoint") {
		endpoint, err := url.Parse(query.Get("endpoint"))
		if err != nil || endpoint.Host == "" {
			return nil, errors.New("write its endpoint as https://HOST")
		}
		opener.Options.ClientOptions = []option.ClientOption{option.WithEndpoint(endpoint.JoinPath("storage/v1/").String())}
		query.Del("endpoint")
		place.RawQuery = query.Encode()
	}
	if anonymous, _ := strconv.ParseBool(query.Get("anonymous")); !anonymous && query.Get("access_id") != "-" && os.Getenv("STORAGE_EMULATOR_HOST") == "" {
		if err := signIn(ctx, opener, query.Get("universe_domain")); err != nil {
			return nil, fmt.Errorf("%w; put a service account's key in the secrets as gcs.json, or give the member an identity", err)
		}
	}
	bucket, err := opener.OpenBucketURL(ctx, place)
	if client := (*storage.Client)(nil); err == nil && bucket.As(&client) {
		client.SetRetry(storage.WithMaxAttempts(attempts))
	}
	return bucket, err
}

func signIn(ctx context.Context, opener *gcsblob.URLOpener, universe string) error {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: tokenLimit})
	credentials, err := gcp.DefaultCredentialsWithParams(ctx, google.CredentialsParams{UniverseDomain: universe})
	if err != nil {
		return err
	}
	if universe, err := credentials.GetUniverseDomain(); err == nil { // Otherwise it is the usual one.
		opener.Options.ClientOptions = append(opener.Options.ClientOptions, option.WithUniverseDomain(universe))
	}
	opener.TokenSource = credentials.TokenSource
	opener.Client, err = gcp.NewHTTPClient(gcp.DefaultTransport(), credentials.TokenSource)
	return err
}

func statusOfGoogle(err error) int {
	if answer, answered := errors.AsType[*googleapi.Error](err); answered {
		return answer.Code
	} else if errors.Is(err, storage.ErrObjectNotExist) {
		return http.StatusNotFound
	}
	return 0
}
