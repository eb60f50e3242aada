package aws

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
)

// KubeAWS is the part of a kube-aws cluster.yaml that is about etcd.
type KubeAWS struct {
	ClusterName string `yaml:"clusterName"`
	Region      string `yaml:"region"`
	VPCID       string `yaml:"vpcId"`
	VPCCIDR     string `yaml:"vpcCIDR"`
	// A cluster in one zone has its subnet at the top level.
	kubeSubnet `yaml:",inline"`

	Subnets     []kubeSubnet `yaml:"subnets"`
	EtcdSubnets []kubeSubnet `yaml:"etcdSubnets"`
	EtcdIPs     addressList  `yaml:"etcdIPs"`
	EtcdCount   int32        `yaml:"etcdCount"`

	EtcdInstanceType   string `yaml:"etcdInstanceType"`
	EtcdDataVolumeSize int32  `yaml:"etcdDataVolumeSize"`

	Etcd nestedEtcd `yaml:"etcd"`
	VPC  struct {
		ID string `yaml:"id"`
	} `yaml:"vpc"`
}

type kubeSubnet struct {
	Name string `yaml:"name"`
	Zone string `yaml:"availabilityZone"`
	CIDR string `yaml:"instanceCIDR"`
	ID   string `yaml:"id"`
}

// addressList is a list, or one string with commas.
type addressList []string

func (l *addressList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(l))
	}
	*l = strings.FieldsFunc(node.Value, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// IsKubeAWS reports whether a file is in the style of kube-aws.
func IsKubeAWS(data []byte) bool {
	var top map[string]yaml.Node
	has := func(key string) bool { _, ok := top[key]; return ok }
	return yaml.Unmarshal(data, &top) == nil && !has("kind") &&
		slices.ContainsFunc([]string{"clusterName", "subnets", "availabilityZone", "etcdSubnets", "etcdIPs", "etcdCount"}, has)
}

const noDedicatedHosts = `it asks for no dedicated etcd hosts. Set etcdCount or etcdIPs to have some made.
To run etcd on the control-plane machines instead, list them as spec.hosts and use ` + "`quorate hosts render`" + `:

  apiVersion: quorate.dev/v1alpha1
  kind: EtcdCluster
  spec:
    hosts:  # 1, 3, 5 or 7 of them
    - {address: CONTROLLER_ADDRESS, zone: ITS_ZONE}`

var goTypeName = regexp.MustCompile(`cannot unmarshal (.*) into (\S+)`)

// ReadKubeAWS ignores the keys that are not about etcd.
func ReadKubeAWS(data []byte) (KubeAWS, error) {
	var file KubeAWS
	err := yaml.Unmarshal(data, &file)
	if misfit, ok := errors.AsType[*yaml.TypeError](err); ok {
		return file, errors.New(goTypeName.ReplaceAllString(strings.Join(misfit.Errors, "\n  "),
			"$1 does not fit; counts and sizes are whole numbers, and subnets are lists of availabilityZone and instanceCIDR"))
	}
	if err == nil {
		err = file.flatten()
	}
	switch {
	case err != nil:
		return file, err
	case file.EtcdCount == 0 && len(file.EtcdIPs) == 0:
		return file, errors.New(noDedicatedHosts)
	}
	return file, file.checkRegion()
}

func (k KubeAWS) checkRegion() error {
	zones := k.Document().Spec.AWS.Subnets
	if k.Region == "" || len(zones) == 0 || v1alpha1.RegionOf(zones[0].Zone) == k.Region {
		return nil
	}
	// Validation holds the other zones to the first one's region.
	at := field.NewPath("spec", "aws", "subnets").Index(0).Child("zone")
	return k.Rename(field.ErrorList{field.Invalid(at, zones[0].Zone, "the zone is unknown in the region "+k.Region+"; correct one of them")})[0]
}

// Document is the EtcdCluster that the file asks for. It has not been validated.
func (k KubeAWS) Document() *v1alpha1.EtcdCluster {
	convert := func(subnets []kubeSubnet) (converted []v1alpha1.Subnet) {
		for _, subnet := range subnets {
			converted = append(converted, v1alpha1.Subnet{Zone: subnet.Zone, CIDR: subnet.CIDR, ID: subnet.ID})
		}
		return converted
	}
	if k.singleSubnet() {
		k.Subnets = []kubeSubnet{k.kubeSubnet}
	}
	document := &v1alpha1.EtcdCluster{}
	document.APIVersion, document.Kind = v1alpha1.GroupVersion.String(), v1alpha1.Kind
	document.Name = cmp.Or(strings.ToLower(k.ClusterName), v1alpha1.DefaultName)
	spec := &document.Spec
	spec.AWS = &v1alpha1.AWS{Subnets: convert(k.Subnets), EtcdSubnets: convert(k.EtcdSubnets), VPCID: k.VPCID, VPCCIDR: k.VPCCIDR, InstanceType: k.EtcdInstanceType}
	for _, address := range k.EtcdIPs {
		spec.Hosts = append(spec.Hosts, v1alpha1.Host{Address: address})
	}
	if k.EtcdCount != 0 {
		spec.Replicas = &k.EtcdCount
	}
	if k.EtcdDataVolumeSize != 0 {
		spec.Storage.Size = resource.NewQuantity(int64(k.EtcdDataVolumeSize)<<30, resource.BinarySI)
	}
	return document
}

func (k KubeAWS) singleSubnet() bool { return len(k.Subnets) == 0 && k.Zone+k.CIDR != "" }

// Rename makes errors in the document name the file's own keys.
func (k KubeAWS) Rename(errs field.ErrorList) field.ErrorList {
	var names []string
	if k.singleSubnet() {
		names = []string{"spec.aws.subnets[0].zone", "availabilityZone", "spec.aws.subnets[0].cidr", "instanceCIDR"}
	}
	if k.Etcd.Count != 0 || k.Etcd.InstanceType != "" || k.Etcd.DataVolume.Size != 0 {
		names = append(names, "spec.aws.instanceType", "etcd.instanceType", "spec.replicas", "etcd.count", "spec.storage.size", "etcd.dataVolume.size")
	}
	rename := strings.NewReplacer(append(names,
		"spec.aws.vpcID", "vpcId", "spec.aws.instanceType", "etcdInstanceType", "spec.aws.", "", "].zone", "].availabilityZone", "].cidr", "].instanceCIDR",
		"spec.hosts", "etcdIPs", "].address", "]", "spec.replicas", "etcdCount", "spec.storage.size", "etcdDataVolumeSize", "metadata.name", "clusterName")...)
	for _, err := range errs {
		err.Field, err.Detail = rename.Replace(err.Field), strings.Replace(err.Detail, ", or 0 to stop the cluster", "", 1)
	}
	return errs
}
