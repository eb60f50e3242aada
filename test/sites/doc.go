// Package sites tests a second store, standbys, switchovers and failovers, on real local clusters.
package sites
