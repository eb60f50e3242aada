// Package docs holds the manual to the product: its commands, its documents and its links.
package docs
