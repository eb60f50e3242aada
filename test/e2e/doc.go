// Package e2e tests the operator as its users meet it: installed by Helm, driven by kubectl and quorate,
// on real kubelets. A test's name says where it runs:
//
//   - TestAnywhere needs no control of nodes: `make e2e-kubernetes`, or `make e2e-kubeconfig` on any cluster.
//   - TestLab breaks the lab's nodes or the operator, and so runs alone: `make e2e-kubernetes`.
//   - TestLong runs in the lab and takes longer: `make e2e-long`.
//   - TestCampaign strikes a cluster in the lab with seeded faults: `make soak-kubernetes`.
package e2e
