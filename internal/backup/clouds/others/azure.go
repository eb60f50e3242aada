package others

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

// openAzure reads the account each time. gocloud's own opener would give a second store that of the first.
func openAzure(ctx context.Context, place *url.URL) (*blob.Bucket, error) {
	opener := azureblob.URLOpener{MakeClient: azureblob.NewDefaultClient, ServiceURLOptions: *azureblob.NewDefaultServiceURLOptions()}
	if opener.ServiceURLOptions.AccountName == "" && !place.Query().Has("storage_account") {
		return nil, errors.New("no storage account is named; add ?storage_account=NAME to the URL, or AZURE_STORAGE_ACCOUNT to the secrets")
	}
	return opener.OpenBucketURL(ctx, place)
}

func statusOfAzure(err error) int {
	answer, answered := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !answered:
		return 0
	case strings.HasPrefix(answer.ErrorCode, "BlobImmutable"): // Azure calls a lock a conflict.
		return http.StatusForbidden
	}
	return answer.StatusCode
}
