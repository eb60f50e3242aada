---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: etcdclusters.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: EtcdCluster
    listKind: EtcdClusterList
    plural: etcdclusters
    shortNames:
    - etcd
    singular: etcdcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - description: Healthy voting members
      jsonPath: .status.readyReplicas
      name: Healthy
      type: integer
    - jsonPath: .status.leader
      name: Leader
      type: string
    - description: How many more members can fail
      jsonPath: .status.faultTolerance
      name: Tolerates
      type: integer
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="BackedUp")].reason
      name: Backup
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: EtcdCluster is an etcd cluster that Quorate runs.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: Spec is the cluster that is wanted. Every field is optional.
            properties:
              adopt:
                description: Adopt makes a new cluster take over one that runs already,
                  by joining it and retiring its members.
                properties:
                  credentials:
                    description: |-
                      Credentials names a Secret or, on hosts, a directory, with what the old cluster asks for: ca.crt,
                      tls.crt and tls.key; username and password; and peer-ca.crt and peer-ca.key if its peers use TLS.
                    maxLength: 1024
                    type: string
                  endpoints:
                    description: Endpoints has the client URL of every old member.
                    items:
                      maxLength: 300
                      pattern: ^https?://[^/@?# ]+:[0-9]{1,5}/?$
                      type: string
                    maxItems: 9
                    minItems: 1
                    type: array
                  mode:
                    description: |-
                      Mode is DryRun (list what stands in the way), Join (add members and keep the old ones), TakeOver
                      (also remove the old ones; the default) or Abandon (remove the added members again).
                    enum:
                    - DryRun
                    - Join
                    - TakeOver
                    - Abandon
                    type: string
                required:
                - endpoints
                type: object
              auth:
                description: Auth declares etcd's users.
                properties:
                  enabled:
                    description: Enabled is true by default where there are users.
                      Set it to false to hand out credentials first.
                    type: boolean
                  tokens:
                    description: |-
                      Tokens is what a login with a password gets. JWT, the default, outlives restarts, and ends at any change of
                      users. Simple outlives a change of other users, and needs client TLS. A change restarts the members.
                    enum:
                    - JWT
                    - Simple
                    type: string
                  users:
                    description: |-
                      Users each get their credentials in the Secret NAME-USER-user or, on hosts, in users/USER of the
                      cluster's directory. A user that is taken off the list is deleted.
                    items:
                      description: User is a user of etcd.
                      properties:
                        credential:
                          description: |-
                            Credential is Certificate (the default with client TLS) or Password. Clients of etcd's HTTP gateway
                            need Password, which comes with a certificate that names nobody.
                          enum:
                          - Certificate
                          - Password
                          type: string
                        keys:
                          description: Keys are permissions for single keys, and for
                            ranges.
                          items:
                            description: KeyPermission is access to one key, or to
                              a range.
                            properties:
                              access:
                                description: Access is Read, Write or ReadWrite (the
                                  default).
                                enum:
                                - Read
                                - Write
                                - ReadWrite
                                type: string
                              key:
                                description: Key is the key, or the first of the range.
                                maxLength: 256
                                minLength: 1
                                type: string
                              rangeEnd:
                                description: RangeEnd is the first key after the range.
                                maxLength: 256
                                type: string
                            required:
                            - key
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name is the user's name in etcd.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: root is always there, with the cluster's own
                              client credentials; use another name
                            rule: self != 'root'
                        passwordVersion:
                          description: PasswordVersion gives the user a new password
                            whenever it changes.
                          format: int32
                          type: integer
                        permissions:
                          description: Permissions, with keys, are all that the user
                            may do.
                          items:
                            description: Permission is access to some keys.
                            properties:
                              access:
                                description: Access is Read, Write or ReadWrite (the
                                  default).
                                enum:
                                - Read
                                - Write
                                - ReadWrite
                                type: string
                              prefix:
                                description: Prefix starts every key that is covered.
                                  An empty one covers all.
                                maxLength: 256
                                type: string
                            required:
                            - prefix
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-map-keys:
                          - prefix
                          x-kubernetes-list-type: map
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              aws:
                description: AWS says where on AWS the machines are made. Not on Kubernetes.
                properties:
                  adminCIDRs:
                    description: AdminCIDRs are where the command line and monitoring
                      run. By default they are the subnets.
                    items:
                      type: string
                    type: array
                  etcdSubnets:
                    description: EtcdSubnets are separate subnets for the members.
                    items:
                      description: Subnet is one subnet of the VPC.
                      properties:
                        cidr:
                          description: CIDR is its IPv4 range, from /16 to /28.
                          type: string
                        id:
                          description: ID is set if the subnet exists already. It
                            must then have a route to S3.
                          type: string
                        zone:
                          description: Zone is its availability zone, such as eu-west-1a.
                          type: string
                      required:
                      - cidr
                      - zone
                      type: object
                    type: array
                  hostedZone:
                    description: 'HostedZone gives clients names that outlast the
                      members'' addresses: NAME-0.ZONE, NAME-1.ZONE and so on.'
                    properties:
                      id:
                        description: ID is set if the zone exists already.
                        type: string
                      name:
                        description: Name is its domain, such as etcd.internal.
                        type: string
                    required:
                    - name
                    type: object
                  instanceType:
                    description: InstanceType is a Nitro type, m6i.large by default.
                    type: string
                  subnets:
                    description: Subnets are where clients run, and where members
                      run unless etcdSubnets is set.
                    items:
                      description: Subnet is one subnet of the VPC.
                      properties:
                        cidr:
                          description: CIDR is its IPv4 range, from /16 to /28.
                          type: string
                        id:
                          description: ID is set if the subnet exists already. It
                            must then have a route to S3.
                          type: string
                        zone:
                          description: Zone is its availability zone, such as eu-west-1a.
                          type: string
                      required:
                      - cidr
                      - zone
                      type: object
                    type: array
                  vpcCIDR:
                    description: VPCCIDR is the range of the VPC. By default it is
                      the /16 that holds the first subnet.
                    type: string
                  vpcID:
                    description: VPCID is that of an existing VPC. Without it, the
                      stack makes one.
                    type: string
                required:
                - subnets
                type: object
                x-kubernetes-validations:
                - message: dedicated machines do not run on Kubernetes; remove the
                    field, or use `quorate aws render`
                  rule: "false"
              backup:
                description: Backup turns on snapshots and a continuous log of changes.
                  A change restarts the members, in the safe order.
                properties:
                  interval:
                    description: |-
                      Interval is how often changes are written, and so about the most that a disaster loses. 5s by
                      default, and from 1s to 1h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time from 1s to 1h
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('1s') && duration(self) <= duration('1h')
                  recipients:
                    description: Recipients are age public keys. With any, backups
                      are encrypted, and a restore needs a private key in age.key.
                    items:
                      maxLength: 2048
                      pattern: ^age1[0-9a-z]{58,}$
                      type: string
                    maxItems: 8
                    type: array
                  retention:
                    description: Retention says what is deleted. The newest snapshot
                      and its log never are.
                    properties:
                      age:
                        description: Age is how far back a restore can go. 168h, a
                          week, by default.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: use 1s or more, such as 168h
                          rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                            && duration(self) >= duration('1s')
                      count:
                        description: Count is the most snapshots to keep, each with
                          the log that follows it. By default there is no limit.
                        format: int32
                        minimum: 1
                        type: integer
                    type: object
                  second:
                    description: |-
                      Second is another store that gets the same backups, such as one in another region. One that is down holds up
                      neither the other nor any client, and a restore takes the better of the two.
                    properties:
                      retention:
                        description: Retention says what is deleted there. By default
                          it is that of the first store.
                        properties:
                          age:
                            description: Age is how far back a restore can go. 168h,
                              a week, by default.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: use 1s or more, such as 168h
                              rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                                && duration(self) >= duration('1s')
                          count:
                            description: Count is the most snapshots to keep, each
                              with the log that follows it. By default there is no
                              limit.
                            format: int32
                            minimum: 1
                            type: integer
                        type: object
                      secretDir:
                        description: SecretDir is a directory on every member that
                          holds the same as files.
                        maxLength: 1024
                        pattern: ^/
                        type: string
                      secretName:
                        description: |-
                          SecretName is a Secret whose keys are the store's credentials, such as AWS_ACCESS_KEY_ID, and age.key.
                          With none, the pod's ambient credentials are used. Kubernetes only.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      url:
                        description: URL is the place. Each cluster needs one of its
                          own.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH
                            or file:///PATH
                          rule: self.matches('^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$')
                    required:
                    - url
                    type: object
                  secretDir:
                    description: SecretDir is a directory on every member that holds
                      the same as files.
                    maxLength: 1024
                    pattern: ^/
                    type: string
                  secretName:
                    description: |-
                      SecretName is a Secret whose keys are the store's credentials, such as AWS_ACCESS_KEY_ID, and age.key.
                      With none, the pod's ambient credentials are used. Kubernetes only.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  snapshotEvery:
                    description: SnapshotEvery is the longest time between two snapshots.
                      24h by default, and at least 1s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use 1s or more, such as 24h
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('1s')
                  url:
                    description: URL is the place. Each cluster needs one of its own.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH
                        or file:///PATH
                      rule: self.matches('^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$')
                  verifyEvery:
                    description: VerifyEvery is how often a member restores the backups
                      into scratch space. By default, never.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use 1s or more, such as 24h
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('1s')
                required:
                - url
                type: object
                x-kubernetes-validations:
                - fieldPath: .second.url
                  message: the second store needs a place of its own
                  rule: '!has(self.second) || self.second.url != self.url'
              compaction:
                description: Compaction says how long old revisions are kept.
                properties:
                  enabled:
                    description: Enabled is true by default. Turn it off only where
                      a client compacts, as a kube-apiserver does unless told not
                      to.
                    type: boolean
                  keep:
                    description: Keep is 1h by default, and at least 1s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use 1s or more; to keep everything, set compaction.enabled
                        to false
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('1s')
                type: object
              defragmentation:
                description: Defragmentation says when databases are shrunk.
                properties:
                  enabled:
                    description: Enabled is true by default.
                    type: boolean
                  minFree:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MinFree is the least that is worth freeing, 100Mi
                      by default. It must also be a third of the database.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a size from 1Mi to 1Pi, such as 4Gi; a lower-case
                        m means thousandths of a byte
                      rule: 'type(self) == int ? self >= 1048576 && self <= 1125899906842624
                        : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'') && isQuantity(self)
                        && !quantity(self).isLessThan(quantity(''1Mi'')) && !quantity(self).isGreaterThan(quantity(''1Pi''))'
                  window:
                    description: Window is when one may begin, in UTC, such as 02:00-04:00
                      or "Sat,Sun 23:00-01:00". By default it is any time.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: write it in UTC as 02:00-04:00, or with days as Sat,Sun
                        02:00-04:00
                      rule: self.matches('^(((Mon|Tue|Wed|Thu|Fri|Sat|Sun)(,(Mon|Tue|Wed|Thu|Fri|Sat|Sun))*
                        )?([01]?[0-9]|2[0-3]):[0-5][0-9]-([01]?[0-9]|2[0-3]):[0-5][0-9])?$')
                type: object
              drainDelay:
                description: |-
                  DrainDelay is how long a leaving member goes on serving after it turns unready, so that load
                  balancers notice. It is 0s on hosts, and on Kubernetes long enough for a Service. At most 2m.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: use a time from 0s to 2m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                    && duration(self) <= duration('2m')
              etcd:
                description: Etcd configures etcd itself.
                properties:
                  flags:
                    additionalProperties:
                      description: FlagValue is the value of an etcd flag, written
                        as a string, a number or a boolean, or a list of those.
                      x-kubernetes-preserve-unknown-fields: true
                    description: |-
                      Flags are further etcd flags, each named as snapshot-count, --snapshot-count or ETCD_SNAPSHOT_COUNT. Values are
                      strings, numbers, booleans or lists, and an empty one sets nothing. Flags that Quorate sets itself are refused.
                    maxProperties: 100
                    type: object
                  listeners:
                    description: |-
                      Listeners is Shared (the default) or Split, which gives gRPC a faster listener of its own behind the same
                      port. Split does not suit an HTTP client that offers only h2, nor a gRPC client that also offers http/1.1.
                      With no TLS it changes nothing.
                    enum:
                    - Shared
                    - Split
                    type: string
                  prefixMetrics:
                    description: |-
                      PrefixMetrics is how many of the largest prefixes of keys get metrics of their own, with the prefix as a label.
                      By default none do, since whoever reads metrics would see those names.
                    format: int32
                    maximum: 200
                    minimum: 0
                    type: integer
                  quota:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Quota is the size at which the database refuses writes.
                      etcd's default is 2Gi, and it advises at most 8Gi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a size from 1Mi to 1Pi, such as 4Gi; a lower-case
                        m means thousandths of a byte
                      rule: 'type(self) == int ? self >= 1048576 && self <= 1125899906842624
                        : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'') && isQuantity(self)
                        && !quantity(self).isLessThan(quantity(''1Mi'')) && !quantity(self).isGreaterThan(quantity(''1Pi''))'
                type: object
              healing:
                description: Healing says when a member that stays down or slow is
                  replaced.
                properties:
                  after:
                    description: After is how long a member may be down or slow, while
                      the rest have quorum. 10m by default, and at least 10s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use 10s or more; to turn healing off, set healing.enabled
                        to false
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('10s')
                  enabled:
                    description: Enabled is true by default.
                    type: boolean
                  slowMembers:
                    description: |-
                      SlowMembers is Act by default: a slow member hands off leadership, moves its clients away and, if healing is
                      enabled, is replaced. With Report it is only named. A change restarts the members, in the safe order.
                    enum:
                    - Act
                    - Report
                    type: string
                type: object
              hosts:
                description: |-
                  Hosts are the machines, one for each member: 1, 3, 5 or 7 of them. Editing the list adds, removes
                  and moves members. Not on Kubernetes.
                items:
                  description: Host is one dedicated machine.
                  properties:
                    address:
                      description: Address is an IPv4 address, an IPv6 address or
                        a DNS name, by which clients and the other hosts reach it.
                      type: string
                    dataDevice:
                      description: |-
                        DataDevice is the disk to mount at /var/lib/quorate, such as /dev/disk/by-id/virtio-etcd. It is
                        formatted if it is blank. Without it, mount a disk there yourself.
                      type: string
                    name:
                      description: Name is that of its member. By default it is made
                        of the cluster's name and the address.
                      type: string
                    port:
                      description: Port is for clients, 2379 by default. The next
                        three are for peers, probes and the agent.
                      format: int32
                      type: integer
                    zone:
                      description: Zone is its failure domain. On AWS it follows from
                        the subnet.
                      type: string
                  required:
                  - address
                  type: object
                maxItems: 7
                type: array
                x-kubernetes-validations:
                - message: dedicated machines do not run on Kubernetes; remove the
                    field, or use `quorate hosts render`
                  rule: size(self) == 0
              image:
                description: Image says where images come from. Kubernetes only.
                properties:
                  agent:
                    description: |-
                      Agent is the image that the agent is copied from. By default a member takes the operator's own
                      image whenever it is next updated.
                    maxLength: 512
                    pattern: ^[A-Za-z0-9._:/@\[\]-]*$
                    type: string
                  etcd:
                    description: |-
                      Etcd is a whole image reference, for another tag or a digest. It overrides repository, and must
                      hold the release in spec.version at /usr/local/bin/etcd.
                    maxLength: 512
                    pattern: ^[A-Za-z0-9._:/@\[\]-]*$
                    type: string
                  pullPolicy:
                    description: PullPolicy is IfNotPresent (the default), Always
                      or Never.
                    enum:
                    - IfNotPresent
                    - Always
                    - Never
                    type: string
                  pullSecrets:
                    description: PullSecrets are Secrets in the cluster's namespace
                      that hold registry credentials.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 16
                    type: array
                  repository:
                    description: |-
                      Repository holds etcd's images, tagged as upstream does: v3.7.4. By default it is the operator's
                      choice, gcr.io/etcd-development/etcd unless that was changed.
                    maxLength: 512
                    pattern: ^[A-Za-z0-9._:/@\[\]-]*$
                    type: string
                type: object
              leaveFirst:
                description: |-
                  LeaveFirst lets a healthy member that is being replaced leave before its successor has a place, where that
                  needs its node. No vote is spare meanwhile. By default it stays until a node is added. Kubernetes only.
                type: boolean
              networkPolicy:
                description: NetworkPolicy limits who reaches the members. Kubernetes
                  only.
                properties:
                  clients:
                    description: Clients may reach the client port. By default they
                      are the pods of the cluster's namespace.
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    maxItems: 32
                    type: array
                  enabled:
                    description: |-
                      Enabled makes a NetworkPolicy that opens the peer port to members only, and the agent's port to
                      members and the operator. Probes and metrics stay open to all.
                    type: boolean
                type: object
              paused:
                description: Paused stops Quorate from changing the cluster. Members
                  go on serving, and restart if they crash.
                type: boolean
              placement:
                description: Placement says in which zones members run.
                properties:
                  leaderZone:
                    description: LeaderZone is where the leader is kept, near its
                      clients, while a member there is steadily healthy.
                    maxLength: 63
                    type: string
                  majorityZone:
                    description: |-
                      MajorityZone gets the extra member where zones cannot have equal shares. Of two zones, it is the
                      one whose loss costs quorum.
                    maxLength: 63
                    type: string
                  zones:
                    description: |-
                      Zones are spread over evenly, and changing the list moves members. By default, members on
                      Kubernetes spread over the zones that the nodes have.
                    items:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: list each zone once; majorityZone gives one the extra
                        member
                      rule: self.all(zone, self.exists_one(other, other == zone))
                type: object
                x-kubernetes-validations:
                - fieldPath: .majorityZone
                  message: use one of placement.zones
                  rule: '!has(self.majorityZone) || size(self.majorityZone) == 0 ||
                    has(self.zones) && self.majorityZone in self.zones'
                - fieldPath: .leaderZone
                  message: use one of placement.zones
                  rule: '!has(self.leaderZone) || size(self.leaderZone) == 0 || !has(self.zones)
                    || size(self.zones) == 0 || self.leaderZone in self.zones'
              podTemplate:
                description: PodTemplate is merged into each member's pod. A change
                  restarts the members. Kubernetes only.
                properties:
                  metadata:
                    description: Metadata is added to the pod's own.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are added to the pod.
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are added to the pod. Those that Quorate
                          sets cannot be changed.
                        maxProperties: 64
                        type: object
                    type: object
                  spec:
                    description: |-
                      Spec is part of a PodSpec, merged as by `kubectl patch`: nodeSelector, tolerations, priorityClassName,
                      securityContext, further containers and so on. The member's container is named etcd.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              replicas:
                default: 3
                description: 'Replicas is the number of voting members: 1, 3, 5 or
                  7. 0 stops them all and keeps their data.'
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: use 1, 3, 5 or 7, or 0 to stop the cluster; an even count
                    tolerates no more failures than the odd one below it
                  rule: self in [0, 1, 3, 5, 7]
              resources:
                description: |-
                  Resources are each member's CPU and memory. With none given, a member requests 100m and 128Mi.
                  A change is applied with no restart where Kubernetes allows it. Kubernetes only.
                properties:
                  limits:
                    description: Limits are the most that a member may use.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: CPU is in cores, such as 2 or 500m.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use an amount such as 500m of CPU or 1Gi of memory
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'')
                            && isQuantity(self)'
                      ephemeral-storage:
                        anyOf:
                        - type: integer
                        - type: string
                        description: EphemeralStorage is the node's disk space, for
                          logs and the agent's binary.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use an amount such as 500m of CPU or 1Gi of memory
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'')
                            && isQuantity(self)'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is in bytes, such as 1Gi.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use an amount such as 500m of CPU or 1Gi of memory
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'')
                            && isQuantity(self)'
                    type: object
                  requests:
                    description: Requests are what the scheduler reserves. One that
                      is left out equals its limit.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: CPU is in cores, such as 2 or 500m.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use an amount such as 500m of CPU or 1Gi of memory
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'')
                            && isQuantity(self)'
                      ephemeral-storage:
                        anyOf:
                        - type: integer
                        - type: string
                        description: EphemeralStorage is the node's disk space, for
                          logs and the agent's binary.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use an amount such as 500m of CPU or 1Gi of memory
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'')
                            && isQuantity(self)'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is in bytes, such as 1Gi.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: use an amount such as 500m of CPU or 1Gi of memory
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'')
                            && isQuantity(self)'
                    type: object
                type: object
              restartedAt:
                description: RestartedAt restarts every member, in the safe order,
                  whenever it gets a new value.
                type: string
              restore:
                description: Restore replaces the data of a cluster that exists, once
                  for each ID.
                properties:
                  disk:
                    description: 'Disk has a recovery use one database, however old:
                      that of a member, or MEMBER/NAME for one that is set aside.'
                    maxLength: 255
                    type: string
                  id:
                    description: ID names this request. One that has been carried
                      out or refused is never tried again.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:]*$
                    type: string
                  recover:
                    description: Recover starts from the newest of the surviving disks
                      and the backup. It is refused while there is quorum.
                    type: boolean
                  revision:
                    description: Revision is the last one to restore.
                    format: int64
                    minimum: 1
                    type: integer
                  time:
                    description: Time restores every change that the log had seen
                      by then, such as 2026-03-01T09:30:00Z.
                    format: date-time
                    maxLength: 40
                    type: string
                  unchecked:
                    description: Unchecked lets the file be a bare database, which
                      has no checksum.
                    type: boolean
                  url:
                    description: |-
                      URL is another store than backup.url, or a file from `etcdctl snapshot save`. It is read with the
                      secrets of backup, or else of restoreFrom.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH
                        or file:///PATH
                      rule: self.matches('^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$')
                required:
                - id
                type: object
                x-kubernetes-validations:
                - message: a recovery takes whatever is newest; give it no url, revision
                    or time
                  rule: '!has(self.recover) || !self.recover || !has(self.url) &&
                    !has(self.revision) && !has(self.time)'
                - message: give a revision or a time, not both
                  rule: '!has(self.revision) || !has(self.time)'
              restoreFrom:
                description: RestoreFrom gives a new cluster its data. It has no effect
                  on a cluster that exists.
                properties:
                  as:
                    description: |-
                      As says what the cluster is to the backups that backup.url holds already. With none, it is a copy, and is
                      not founded beside backups that are newer than its data.
                    properties:
                      id:
                        description: ID names this request.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:]*$
                        type: string
                      kind:
                        description: Kind is Copy, which changes nothing for its source,
                          or Successor, which takes its place and fences it.
                        enum:
                        - Copy
                        - Successor
                        type: string
                    required:
                    - id
                    - kind
                    type: object
                  credentials:
                    description: |-
                      Credentials is Inherit for the clients' CA and passwords that encrypted backups hold, or Fresh for new ones.
                      By default a successor inherits them where the backups have them, and a copy gets new ones.
                    enum:
                    - Inherit
                    - Fresh
                    type: string
                  revision:
                    description: Revision is the last one to restore.
                    format: int64
                    minimum: 1
                    type: integer
                  secretDir:
                    description: SecretDir is a directory on every member that holds
                      the same as files.
                    maxLength: 1024
                    pattern: ^/
                    type: string
                  secretName:
                    description: |-
                      SecretName is a Secret whose keys are the store's credentials, such as AWS_ACCESS_KEY_ID, and age.key.
                      With none, the pod's ambient credentials are used. Kubernetes only.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  time:
                    description: Time restores every change that the log had seen
                      by then, such as 2026-03-01T09:30:00Z.
                    format: date-time
                    maxLength: 40
                    type: string
                  unchecked:
                    description: Unchecked lets the file be a bare database, which
                      has no checksum.
                    type: boolean
                  url:
                    description: URL is the place. Each cluster needs one of its own.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH
                        or file:///PATH
                      rule: self.matches('^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$')
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: give a revision or a time, not both
                  rule: '!has(self.revision) || !has(self.time)'
              secrets:
                description: |-
                  Secrets are further Secrets with users' credentials, renewed like the others and deleted when taken off the
                  list. On hosts, `quorate credentials` writes them as directories.
                items:
                  description: ClientSecret is a user's credentials under the name
                    and the keys that some program expects.
                  properties:
                    copied:
                      description: |-
                        Copied is for a program that copies the files to where no renewal reaches them. The certificate then lasts as
                        long as its CA, and not a year. On hosts it always does.
                      type: boolean
                    keys:
                      additionalProperties:
                        description: CredentialFile is one of the files that a client
                          can be given.
                        enum:
                        - endpoints
                        - ca.crt
                        - tls.crt
                        - tls.key
                        - username
                        - password
                        - issuer.crt
                        - issuer.key
                        type: string
                      description: |-
                        Keys says which file each key holds: endpoints, ca.crt, tls.crt, tls.key, username or password; or issuer.crt
                        and issuer.key, with which any user's certificate can be made. By default it has the user's files under their own names.
                      maxProperties: 16
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are set on the Secret. Kubernetes only.
                      maxProperties: 16
                      type: object
                    name:
                      description: Name is the Secret's. One of that name which Quorate
                        has not made for this cluster is never changed.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespace:
                      description: |-
                        Namespace is the cluster's own by default. Another must list the cluster, as NAMESPACE/NAME, in its
                        annotation quorate.dev/accept-secrets-from. Kubernetes only.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    user:
                      description: User is one of auth.users, or root (the default).
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              selfHosted:
                description: |-
                  SelfHosted keeps every member in the client Service, ready or not. Set it for a cluster that backs
                  the API server it runs on, which could not list a member again once all were unready. Kubernetes only.
                type: boolean
              service:
                description: Service is the Service that clients connect to, NAME-client.
                  Kubernetes only.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are set on the Service, for a cloud's
                      load balancer.
                    maxProperties: 64
                    type: object
                  type:
                    description: Type is ClusterIP (the default), NodePort or LoadBalancer.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              shareNodes:
                description: |-
                  ShareNodes lets members run on the same node, whose loss can then cost quorum. By default each
                  member needs a node of its own. Kubernetes only.
                type: boolean
              standby:
                description: |-
                  Standby has a new cluster follow a primary's backups, and serve no client. It never makes a standby of a cluster
                  that exists, and taking it away promotes none: only Switchover does either.
                properties:
                  delay:
                    description: |-
                      Delay keeps the copies that far behind the primary, so that a mistake made there can be escaped. A promotion
                      catches up, unless it names a point. It must be less than the stores' retention.age.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time such as 1h
                      rule: self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                  from:
                    description: From is a further store to follow.
                    properties:
                      secretDir:
                        description: SecretDir is a directory on every member that
                          holds the same as files.
                        maxLength: 1024
                        pattern: ^/
                        type: string
                      secretName:
                        description: |-
                          SecretName is a Secret whose keys are the store's credentials, such as AWS_ACCESS_KEY_ID, and age.key.
                          With none, the pod's ambient credentials are used. Kubernetes only.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      url:
                        description: URL is the place. Each cluster needs one of its
                          own.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH
                            or file:///PATH
                          rule: self.matches('^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$')
                    required:
                    - url
                    type: object
                type: object
              storage:
                default: {}
                description: Storage is each member's volume. Kubernetes only.
                properties:
                  className:
                    description: |-
                      ClassName is the StorageClass. By default it is the cluster's default class. A change replaces each
                      member by one on a new volume.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    type: string
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 10Gi
                    description: |-
                      Size is 10Gi by default. A larger size expands volumes in place where their class allows it.
                      Otherwise, as for a smaller size, each member is replaced by one on a new volume.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a size from 1Mi to 1Pi, such as 4Gi; a lower-case
                        m means thousandths of a byte
                      rule: 'type(self) == int ? self >= 1048576 && self <= 1125899906842624
                        : self.matches(''^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$'') && isQuantity(self)
                        && !quantity(self).isLessThan(quantity(''1Mi'')) && !quantity(self).isGreaterThan(quantity(''1Pi''))'
                  whenDeleted:
                    description: |-
                      WhenDeleted is Retain (the default) or Delete. Retain keeps the claims, the CAs and the ledger when
                      the EtcdCluster is deleted, and one of the same name takes them up again.
                    enum:
                    - Retain
                    - Delete
                    type: string
                type: object
              switchover:
                description: Switchover demotes or promotes the cluster, once for
                  each ID.
                properties:
                  action:
                    description: |-
                      Action is Demote, which stops a primary and leaves a token in status.standby.token; Promote, which starts a
                      standby at that token's point and loses nothing; or Failover, which needs no primary and may lose writes.
                    enum:
                    - Demote
                    - Promote
                    - Failover
                    type: string
                  epoch:
                    description: Epoch is the one that a failover replaces. The request
                      is refused if the primary has come to another.
                    format: int64
                    minimum: 0
                    type: integer
                  id:
                    description: ID names this request. One that has been carried
                      out or refused is never tried again.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:]*$
                    type: string
                  revision:
                    description: Revision is the last one to restore.
                    format: int64
                    minimum: 1
                    type: integer
                  store:
                    description: |-
                      Store is the one that decides between a promotion and a call-off: first or second. By default it is the first
                      that can.
                    enum:
                    - first
                    - second
                    type: string
                  time:
                    description: Time restores every change that the log had seen
                      by then, such as 2026-03-01T09:30:00Z.
                    format: date-time
                    maxLength: 40
                    type: string
                  token:
                    description: Token is that of the demotion. Given to the cluster
                      that was demoted, it calls the demotion off.
                    maxLength: 200
                    pattern: ^demoted(\.[0-9a-z]+){5}$
                    type: string
                required:
                - action
                - id
                type: object
                x-kubernetes-validations:
                - fieldPath: .token
                  message: Promote needs the token of a demotion, and no other action
                    takes one; without one, only Failover promotes
                  rule: has(self.token) == (self.action == 'Promote')
                - fieldPath: .epoch
                  message: Failover needs the epoch that it replaces, which is status.standby.epoch,
                    and no other action takes one
                  rule: has(self.epoch) == (self.action == 'Failover')
                - fieldPath: .action
                  message: only Failover takes a revision or a time
                  rule: self.action == 'Failover' || !has(self.revision) && !has(self.time)
                - fieldPath: .store
                  message: only Demote takes a store
                  rule: self.action == 'Demote' || !has(self.store)
                - message: give a revision or a time, not both
                  rule: '!has(self.revision) || !has(self.time)'
              tls:
                default: {}
                description: TLS says how clients connect. Peers and agents always
                  use mutual TLS.
                properties:
                  ca:
                    description: |-
                      CA names a Secret or, on hosts, a directory, whose tls.crt and tls.key are the CA for clients' and
                      servers' certificates. By default Quorate makes one. Another CA is brought in by a rotation.
                    maxLength: 1024
                    type: string
                  client:
                    default: Mutual
                    description: |-
                      Client is Mutual (the default), or Disabled for clients that cannot do TLS. Anyone who reaches the
                      client port can then read and write. A running cluster goes from one to the other by way of Optional, which takes both.
                    enum:
                    - Mutual
                    - Optional
                    - Disabled
                    type: string
                    x-kubernetes-validations:
                    - message: changing it at once would cut off every client; set
                        it to Optional first, and move the clients
                      rule: self == oldSelf || self == 'Optional' || oldSelf == 'Optional'
                  extraNames:
                    description: |-
                      ExtraNames are further DNS names and IP addresses for the members' certificates. Those of hosts,
                      Services and load balancers are always there.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-validations:
                    - message: use lower-case DNS names or IP addresses, with no scheme
                        or port
                      rule: self.all(name, name.matches('^[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*$')
                        || name.matches('^([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'))
                  issuer:
                    description: Issuer has cert-manager issue that CA, as an intermediate.
                      Kubernetes only.
                    properties:
                      group:
                        description: Group is cert-manager.io by default.
                        maxLength: 253
                        type: string
                      kind:
                        description: Kind is Issuer by default.
                        maxLength: 63
                        type: string
                      name:
                        description: Name is the issuer's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .issuer
                  message: tls.ca names the CA already; keep one of them
                  rule: '!has(self.issuer) || !has(self.ca) || size(self.ca) == 0'
              version:
                default: 3.7.4
                description: |-
                  Version is the etcd release, such as 3.7.4, from the 3.5, 3.6 or 3.7 line. A change of minor
                  version goes one minor at a time, up or down.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: use a whole etcd release of the 3.5, 3.6 or 3.7 line, from
                    3.5.11 on, such as 3.7.4
                  rule: self.matches('^v?3[.](5[.](1[1-9]|[2-9][0-9]|[1-9][0-9]{2,3})|[67][.](0|[1-9][0-9]{0,3}))$')
            type: object
            x-kubernetes-validations:
            - fieldPath: .restore
              message: there is no backup.url to restore from; give restore.url
              rule: '!has(self.restore) || has(self.restore.url) || has(self.backup)
                || has(self.restore.recover) && self.restore.recover'
          status:
            default:
              observedGeneration: -1
            description: Status is the cluster as last observed.
            properties:
              adopting:
                description: Adopting is true while members of this cluster are in
                  the member list of one that it adopts.
                type: boolean
              backup:
                description: Backup is set while a member writes backups.
                properties:
                  gap:
                    description: Gap says where the log last broke off, and why.
                    type: string
                  hasCredentials:
                    description: HasCredentials is set if the store has the clients'
                      CA and passwords. Otherwise they must be kept elsewhere.
                    type: boolean
                  locked:
                    description: Locked is set if the store refuses to delete what
                      has expired.
                    type: boolean
                  member:
                    description: Member is the one that writes backups.
                    type: string
                  revision:
                    description: Revision is the last one that can be restored.
                    format: int64
                    type: integer
                  snapshotTime:
                    description: SnapshotTime is when the newest snapshot was taken.
                    format: date-time
                    type: string
                  time:
                    description: Time is when Revision was backed up. It stands still
                      while the cluster is idle.
                    format: date-time
                    type: string
                  unstoredRevisions:
                    description: UnstoredRevisions is how many cannot be restored
                      yet. It is set once the store is over two intervals behind.
                    format: int64
                    type: integer
                  unstoredSeconds:
                    description: UnstoredSeconds is how long ago the store last had
                      every change.
                    format: int64
                    type: integer
                  verifiedTime:
                    description: VerifiedTime is when the backups were last verified.
                      The condition BackupVerified has the result.
                    format: date-time
                    type: string
                required:
                - member
                type: object
              clusterID:
                description: ClusterID is etcd's cluster ID, in hexadecimal.
                type: string
              conditions:
                description: |-
                  Conditions are Ready, Reconciling, Stalled, Quorate, ZoneResilient, SpaceAvailable, CertificatesCurrent,
                  Responsive, Connected and, with backups on, BackedUp and BackupVerified.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deletesData:
                description: DeletesData is true while deleting the EtcdCluster may
                  delete its claims and CAs. Kubernetes only.
                type: boolean
              epoch:
                description: Epoch counts the restores and recoveries that the data
                  has been through.
                format: int64
                type: integer
              fatalZones:
                description: FatalZones are the zones whose loss would cost quorum
                  now.
                items:
                  type: string
                type: array
              faultTolerance:
                description: FaultTolerance is how many more members can fail with
                  quorum kept.
                format: int32
                type: integer
              leader:
                description: Leader is the name of the member that leads.
                type: string
              members:
                description: Members has one entry for each member, and for each home
                  that is about to become one.
                items:
                  description: MemberStatus is one member as last observed.
                  properties:
                    agentPID:
                      description: AgentPID is the agent's process ID. Not set on
                        Kubernetes.
                      type: integer
                    alarms:
                      description: Alarms are etcd's active alarms, as this member
                        sees them.
                      items:
                        type: string
                      type: array
                    clientURL:
                      description: ClientURL reaches this one member.
                      type: string
                    dataDir:
                      description: DataDir holds all that the member stores. Not set
                        on Kubernetes.
                      type: string
                    detail:
                      description: Detail says what is the matter, in etcd's own words
                        where it has any.
                      type: string
                    etcdPID:
                      description: EtcdPID is etcd's process ID. Not set on Kubernetes.
                      type: integer
                    id:
                      description: ID is etcd's member ID, in hexadecimal. It is empty
                        until the member has joined.
                      type: string
                    name:
                      description: Name is never used twice in one cluster, except
                        by a dedicated host that joins again.
                      type: string
                    node:
                      description: Node is the machine that the member runs on.
                      type: string
                    probeURL:
                      description: ProbeURL is the base of /livez and /readyz.
                      type: string
                    role:
                      description: Role is leader, follower or learner. It is empty
                        until the member has joined.
                      type: string
                    setAsideBytes:
                      description: SetAsideBytes is the size of the old data that
                        the member keeps; `quorate member set-aside` lists it.
                      format: int64
                      type: integer
                    slow:
                      description: Slow is set while the member is far slower than
                        a quorum of the others.
                      properties:
                        cause:
                          description: Cause is Syncs, RoundTrips or Applies.
                          type: string
                        others:
                          description: Others is the time that a quorum of the others
                            meets or beats.
                          type: string
                        own:
                          description: Own is the time that the member takes.
                          type: string
                        shed:
                          description: Shed is true while it takes no clients for
                            that reason.
                          type: boolean
                        since:
                          description: Since is when it was found to be slow.
                          format: date-time
                          type: string
                      required:
                      - cause
                      - others
                      - own
                      - since
                      type: object
                    startedAt:
                      description: StartedAt is when its etcd process started.
                      format: date-time
                      type: string
                    state:
                      description: |-
                        State is Waiting, Starting, Bootstrapping, CatchingUp, Serving, Isolated, Draining, Maintenance,
                        Failed, Removed, Stopped or Unreachable.
                      type: string
                    unreached:
                      description: Unreached are the members whose raft port does
                        not answer this one.
                      items:
                        type: string
                      type: array
                    upToDate:
                      description: UpToDate is true if the member is known to run
                        the current spec.
                      type: boolean
                    version:
                      description: Version is the etcd release that the member runs.
                      type: string
                    zone:
                      description: Zone is where the member runs.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodeTolerance:
                description: NodeTolerance is how many machines can fail, whichever
                  they are, with quorum kept.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              operatorLease:
                description: |-
                  OperatorLease is the Lease, as NAMESPACE/NAME, of the operator that keeps this status. The status
                  is current only while that Lease is being renewed. Kubernetes only.
                type: string
              pendingRestore:
                description: PendingRestore is the ID of a request that has been neither
                  carried out nor refused.
                type: string
              pendingSwitchover:
                description: PendingSwitchover is the ID of a request that has been
                  neither carried out nor refused.
                type: string
              plaintextClients:
                description: PlaintextClients counts the addresses from which clients
                  have lately come without TLS, while tls.client is Optional.
                format: int32
                type: integer
              readyReplicas:
                description: ReadyReplicas is the number of healthy voting members.
                format: int32
                type: integer
              replicas:
                description: Replicas is the number of voting members.
                format: int32
                type: integer
              restore:
                description: Restore is the outcome of the last restore or recovery.
                properties:
                  id:
                    description: ID is the request's. It is empty for restoreFrom.
                    type: string
                  message:
                    description: Message says what was restored, or why not.
                    type: string
                  refused:
                    description: Refused is set if nothing was changed.
                    type: boolean
                required:
                - message
                type: object
              secondBackup:
                description: SecondBackup is the same for the second store.
                properties:
                  gap:
                    description: Gap says where the log last broke off, and why.
                    type: string
                  hasCredentials:
                    description: HasCredentials is set if the store has the clients'
                      CA and passwords. Otherwise they must be kept elsewhere.
                    type: boolean
                  locked:
                    description: Locked is set if the store refuses to delete what
                      has expired.
                    type: boolean
                  member:
                    description: Member is the one that writes backups.
                    type: string
                  revision:
                    description: Revision is the last one that can be restored.
                    format: int64
                    type: integer
                  snapshotTime:
                    description: SnapshotTime is when the newest snapshot was taken.
                    format: date-time
                    type: string
                  time:
                    description: Time is when Revision was backed up. It stands still
                      while the cluster is idle.
                    format: date-time
                    type: string
                  unstoredRevisions:
                    description: UnstoredRevisions is how many cannot be restored
                      yet. It is set once the store is over two intervals behind.
                    format: int64
                    type: integer
                  unstoredSeconds:
                    description: UnstoredSeconds is how long ago the store last had
                      every change.
                    format: int64
                    type: integer
                  verifiedTime:
                    description: VerifiedTime is when the backups were last verified.
                      The condition BackupVerified has the result.
                    format: date-time
                    type: string
                required:
                - member
                type: object
              selector:
                description: Selector selects the members' pods, for autoscalers.
                  Kubernetes only.
                type: string
              standby:
                description: Standby is set while the cluster is one.
                properties:
                  copies:
                    description: Copies counts the members that have one.
                    format: int32
                    type: integer
                  epoch:
                    description: Epoch is the primary's.
                    format: int64
                    type: integer
                  heardTime:
                    description: HeardTime is when the primary last wrote to a store.
                      It is set while Primary is Silent or Unknown.
                    format: date-time
                    type: string
                  lagRevisions:
                    description: LagRevisions is how many more the stores have.
                    format: int64
                    type: integer
                  lagSeconds:
                    description: LagSeconds is the age of the first of those or, if
                      the primary is not heard, the time since it was.
                    format: int64
                    type: integer
                  primary:
                    description: Primary is Active, Idle, Silent, Demoted or Unknown.
                    type: string
                  provenRevision:
                    description: ProvenRevision is the last one at which the copy
                      had the hash that the primary recorded.
                    format: int64
                    type: integer
                  provenTime:
                    description: ProvenTime is when that was found.
                    format: date-time
                    type: string
                  revision:
                    description: Revision is the last one in the copy.
                    format: int64
                    type: integer
                  token:
                    description: Token is that of the demotion by which the cluster
                      became a standby.
                    type: string
                  unread:
                    description: Unread says why a store cannot be read.
                    type: string
                required:
                - copies
                - epoch
                - primary
                type: object
              switchover:
                description: Switchover is the outcome of the last request, unless
                  a restore has come since.
                properties:
                  id:
                    description: ID is the request's. It is empty for restoreFrom.
                    type: string
                  message:
                    description: Message says what was restored, or why not.
                    type: string
                  refused:
                    description: Refused is set if nothing was changed.
                    type: boolean
                required:
                - message
                type: object
              version:
                description: Version is the oldest etcd release that a member runs.
                type: string
              warnings:
                description: Warnings are about a spec that is legal and unwise, about
                  agents too old for it, and about what was found in etcd.
                items:
                  description: Warning is about something that is allowed, and unwise
                    or in the way. It never makes a cluster unhealthy.
                  properties:
                    message:
                      description: Message names the field, the risk and the fix.
                      type: string
                    reason:
                      description: Reason is a stable token.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.adopt
          message: only a new cluster can adopt another; use another name
          rule: '!has(self.spec.adopt) || has(oldSelf.spec.adopt) || !has(oldSelf.status.clusterID)
            || size(oldSelf.status.clusterID) == 0 || has(oldSelf.status.adopting)'
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
# Source: the Makefile
apiVersion: v1
kind: Namespace
metadata:
  name: quorate
---
# Source: quorate/templates/admission.yaml
# The rules that the CRD cannot hold: its CEL does not see into flags, whose values have several types,
# or into the pod template. matchConstraints spells out its defaults, or each server-side apply would conflict.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: etcdclusters.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [quorate.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [etcdclusters]
        scope: "*"
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: flags
      expression: dyn(object.spec).?etcd.?flags.orValue({})
    - name: misnamed
      expression: variables.flags.filter(name, !name.matches('^(-*[a-z][a-z0-9-]{0,99}|ETCD_[A-Za-z][A-Za-z0-9_-]{0,99})$'))
    - name: owned
      expression: >-
        variables.flags.filter(name, !(variables.flags[name] in [dyn(''), dyn([]), dyn(null)]) &&
        (name.startsWith('ETCD_') ? name.substring(5).lowerAscii().replace('_', '-') : name).matches('^-*((peer-)?(client-)?(cert-file|key-file|cert-auth)|(peer-)?(trusted-ca-file|auto-tls)|(peer|client)-cert-allowed-.*|(experimental-)?peer-skip-client-san-verification|auth-token|name|listen-.*|advertise-.*|initial-advertise-peer-urls|initial-cluster.*|discovery.*|proxy.*|strict-reconfig-check|force-new-cluster|data-dir|wal-dir|logger|log-outputs|log-format|enable-log-rotation|log-rotation-config-json|config-file|version|help|h)$'))
    - name: doubled
      expression: variables.flags.filter(name, ('-' + name) in variables.flags || ('--' + name) in variables.flags)
    - name: unusable
      expression: >-
        variables.flags.filter(name, type(variables.flags[name]) == string
        ? size(bytes(variables.flags[name])) > 1024 || variables.flags[name].contains('\x00')
        : type(variables.flags[name]) == map || type(variables.flags[name]) == list && variables.flags[name].exists(item, type(item) == list || type(item) == map))
    - name: requests
      expression: dyn(object.spec).?resources.?requests.orValue({})
    - name: limits
      expression: dyn(object.spec).?resources.?limits.orValue({})
    - name: excessive
      expression: >-
        variables.requests.filter(name, name in variables.limits &&
        quantity(string(variables.requests[name])).isGreaterThan(quantity(string(variables.limits[name]))))
    - name: pod
      expression: dyn(object.spec).?podTemplate.?spec.orValue({})
  validations:
    - expression: oldObject == null || has(oldObject.spec.adopt) || !has(object.spec.adopt)
      message: "spec.adopt: only a new cluster can adopt another; use another name"
    - expression: size(variables.misnamed) == 0
      messageExpression: >-
        'spec.etcd.flags[' + variables.misnamed[0] + ']: write a flag as its name and its value, such as snapshot-count: 20000'
    - expression: size(variables.owned) == 0
      messageExpression: >-
        'spec.etcd.flags[' + variables.owned[0] + ']: Quorate owns this flag; remove it'
    - expression: >-
        variables.flags.all(name, !name.matches('^(-*quota-backend-bytes|ETCD_QUOTA_BACKEND_BYTES)$') || variables.flags[name] in [dyn(''), dyn('0'), dyn(0), dyn(null)] ||
        (type(variables.flags[name]) == string ? variables.flags[name].matches('^[1-9][0-9]{6,15}$') : variables.flags[name] >= 1048576))
      message: "spec.etcd.flags[quota-backend-bytes]: use a number of bytes from 1048576, or set spec.etcd.quota instead"
    - expression: >-
        dyn(object.spec).?tls.?client.orValue('') != 'Optional' || dyn(object.spec).?auth.?users.orValue([]).all(user, has(user.credential))
      message: "spec.auth.users: with tls.client: Optional, give each its credential: Password for a user that has one now, and otherwise Certificate"
    - expression: size(variables.doubled) == 0
      messageExpression: >-
        'spec.etcd.flags[' + variables.doubled[0] + ']: it is also given with dashes; keep one'
    - expression: size(variables.unusable) == 0
      messageExpression: >-
        'spec.etcd.flags[' + variables.unusable[0] + ']: give it a string of at most 1024 bytes, a number or a boolean, or a list of those'
    - expression: size(variables.excessive) == 0
      messageExpression: >-
        'spec.resources.requests.' + variables.excessive[0] + ': request no more than the limit'
    - expression: >-
        !('terminationGracePeriodSeconds' in variables.pod)
      message: "spec.podTemplate.spec.terminationGracePeriodSeconds: remove it: members need the whole period to take turns"
    - expression: >-
        !('containers' in variables.pod) || variables.pod.containers.all(c, 'name' in c &&
        (c.name != 'etcd' || ['image', 'command', 'args', 'resources'].all(field, !(field in c))))
      message: "spec.podTemplate.spec.containers: name each container, and set the member's image, flags and resources in spec.image, spec.etcd.flags and spec.resources"
---
# Source: quorate/templates/admission.yaml
# What is legal and unwise: the list in api/v1alpha1/warnings.go, for kubectl.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: warnings.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Ignore
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [quorate.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [etcdclusters]
        scope: "*"
  variables:
    - name: flags
      expression: dyn(object.spec).?etcd.?flags.orValue({})
  validations:
    - expression: >-
        !variables.flags.exists(name, name.matches('^(-*unsafe-no-fsync|ETCD_UNSAFE_NO_FSYNC)$') &&
        string(variables.flags[name]) in ['1', 't', 'T', 'true', 'True', 'TRUE'])
      message: "spec.etcd.flags[unsafe-no-fsync]: a power cut can lose acknowledged writes and corrupt members; remove the flag unless the data can be thrown away"
    - expression: >-
        !variables.flags.exists(name, dyn(object.spec).?version.orValue('').matches(
        name.matches('^-*(experimental-)?compaction-sleep-interval$') ? '^v?3[.]5[.]1[1-5]$' : '^v?3[.]5[.]1[1-3]$') &&
        (name.matches('^-*((experimental-)?(compaction-sleep-interval|snapshot-catchup-entries)|experimental-stop-grpc-service-on-defrag)$') ||
        name.matches('^-*feature-gates$') && string(variables.flags[name]).contains('StopGRPCServiceOnDefrag')))
      message: "spec.etcd.flags: etcd has snapshot-catchup-entries and stop-grpc-service-on-defrag from 3.5.14, and compaction-sleep-interval from 3.5.16, so members run without such a flag; raise spec.version, or remove it"
    - expression: dyn(object.spec).?auth.?enabled.orValue(true) || size(dyn(object.spec).auth.?users.orValue([])) < 2
      message: "spec.auth.enabled: with auth off, each of these users can read and write the keys of all; remove the field once they have their credentials"
---
# Source: quorate/templates/admission.yaml
# A refusal at once, where a finalizer would hang and depend on the operator.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: adoptions.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [quorate.dev]
        apiVersions: [v1alpha1]
        operations: [DELETE]
        resources: [etcdclusters]
        scope: "*"
  validations:
    - expression: "!oldObject.?status.?adopting.orValue(false) || has(namespaceObject.metadata.deletionTimestamp)"
      message: "its members vote in the cluster that is being adopted, which could lose its quorum; set spec.adopt.mode to Abandon or TakeOver, and wait for that to finish"
    - expression: >-
        !oldObject.?status.?deletesData.orValue(false) || oldObject.spec.?storage.?whenDeleted.orValue('') == 'Delete' ||
        has(namespaceObject.metadata.deletionTimestamp) || dyn(request.options).?propagationPolicy.orValue('') == 'Orphan'
      message: "spec.storage.whenDeleted: Retain has not taken effect, so its data would be deleted; wait for the operator, or delete with --cascade=orphan"
---
# Source: quorate/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: etcdclusters.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: etcdclusters.quorate.dev
  validationActions: [Deny]
---
# Source: quorate/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: warnings.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: warnings.quorate.dev
  validationActions: [Warn]
---
# Source: quorate/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: adoptions.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: adoptions.quorate.dev
  validationActions: [Deny]

---
# Source: quorate/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quorate-operator
  namespace: "quorate"
  labels:
    app.kubernetes.io/name: quorate-operator
    app.kubernetes.io/instance: "quorate"
spec:
  replicas: 2
  minReadySeconds: 30
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: quorate-operator
      app.kubernetes.io/instance: "quorate"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: quorate-operator
        app.kubernetes.io/instance: "quorate"
    spec:
      serviceAccountName: quorate-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: quorate-operator
                    app.kubernetes.io/instance: "quorate"
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: quorate-operator
                    app.kubernetes.io/instance: "quorate"
      containers:
        - name: operator
          image: "quorate.dev/quorate:0.1.0-dev"
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - "--agent-image=quorate.dev/quorate:0.1.0-dev"
            - "--etcd-repository=gcr.io/etcd-development/etcd"
            - "--collect-period=15s"
            - "--member-user=65532"
            - "--lease-name=quorate-operator"
            - "--max-rollouts=10"
            - "--max-restarts-per-node=2"
            - "--max-defragmentations=5"
            - "--max-defragmentations-per-node=1"
            - "--max-failed-rollouts=3"
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"50m","memory":"64Mi"}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# Source: quorate/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: quorate-operator
  namespace: "quorate"
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quorate:quorate-operator
rules:
  - apiGroups: [quorate.dev]
    resources: [etcdclusters]
    verbs: [get, list, watch]
  - apiGroups: [quorate.dev]
    resources: [etcdclusters/status]
    verbs: [update]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [services, secrets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    # Changing an object's owner takes the right to delete it, where OwnerReferencesPermissionEnforcement is on.
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    # Where owner references are policed, only one who may delete an object may adopt it after a restore.
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get, create, update]
---
# Source: quorate/templates/rbac.yaml
# Nodes give zones, and storage classes say whether a volume can grow.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quorate:quorate-operator:topology
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quorate:view
  annotations:
    helm.sh/resource-policy: keep
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [quorate.dev]
    resources: [etcdclusters, etcdclusters/scale]
    verbs: [get, list, watch]
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quorate:edit
  annotations:
    helm.sh/resource-policy: keep
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [quorate.dev]
    resources: [etcdclusters, etcdclusters/scale]
    verbs: [create, update, patch, delete, deletecollection]
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: quorate:quorate-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "quorate:quorate-operator"}
subjects:
  - kind: ServiceAccount
    name: quorate-operator
    namespace: "quorate"
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: quorate:quorate-operator:topology
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "quorate:quorate-operator:topology"}
subjects:
  - kind: ServiceAccount
    name: quorate-operator
    namespace: "quorate"
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: quorate-operator-lease
  namespace: "quorate"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [quorate-operator]
    verbs: [get, update]
---
# Source: quorate/templates/rbac.yaml
# `quorate status` reads the Lease, to tell a current status from one that a dead operator left.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: quorate-operator-lease-reader
  namespace: "quorate"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [quorate-operator]
    verbs: [get]
---
# Source: quorate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: quorate-operator-lease
  namespace: "quorate"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: quorate-operator-lease}
subjects:
  - kind: ServiceAccount
    name: quorate-operator
    namespace: "quorate"
