// Package local runs fault campaigns on `quorate up`. It needs root, nft and setpriv, and runs in
// network and mount namespaces of its own.
package local
