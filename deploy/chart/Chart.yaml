apiVersion: v2
name: quorate
description: Runs etcd clusters so that no planned change costs quorum or fails a request
type: application
version: 0.1.0-dev
appVersion: 0.1.0-dev
kubeVersion: ">=1.30.0-0"
keywords: [etcd, operator]
