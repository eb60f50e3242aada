// Package e2e tests the operator as its users meet it: installed by Helm, driven by kubectl and quorate,
// on real kubelets. The tag e2e builds the harness and the benchmarks. A second tag on each file of tests
// says where they run:
//
//   - anywhere needs no control of nodes: `make e2e-kubernetes`, or `make e2e-kubeconfig` on any cluster.
//   - lab breaks the lab's nodes or the operator, and so runs alone: `make e2e-kubernetes`.
//   - long runs in the lab and takes longer: `make e2e-long`.
//   - backup needs MinIO: `make e2e-backup-kubernetes`.
//   - compat upgrades the operator from the baseline commit: `make compat`.
//   - soak strikes a cluster with seeded faults: `make soak-kubernetes`.
//
// The files named extra have !ci as well, which leaves them out of CI.
package e2e
