// Package others links Google's and Azure's stores, which would be a fifth of the work of compiling quorate.
package others

import (
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
)
