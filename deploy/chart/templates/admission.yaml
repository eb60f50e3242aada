{{- if .Values.installCRD }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: adoptions.quorate.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: adoptions.quorate.dev
  validationActions: [Deny]
{{- end }}
