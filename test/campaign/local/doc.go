// Package local runs fault campaigns on `quorate up`, and the other tests of it that need root, nft or
// HAProxy. It runs in network and mount namespaces of its own.
package local
