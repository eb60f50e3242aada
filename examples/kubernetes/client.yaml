# An application of the cluster "main". It mounts the connection Secret and writes one key.
apiVersion: v1
kind: Pod
metadata:
  name: etcd-client
spec:
  restartPolicy: OnFailure
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: etcdctl
      image: gcr.io/etcd-development/etcd:v3.7.4
      command: [etcdctl, put, greeting, hello]
      env:
        - name: ETCDCTL_ENDPOINTS
          valueFrom:
            secretKeyRef: {name: main-client, key: endpoints}
        - {name: ETCDCTL_CACERT, value: /etcd/ca.crt}
        - {name: ETCDCTL_CERT, value: /etcd/tls.crt}
        - {name: ETCDCTL_KEY, value: /etcd/tls.key}
      volumeMounts:
        - {name: etcd, mountPath: /etcd, readOnly: true}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes:
    - name: etcd
      secret: {secretName: main-client}
