package aws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// nestedEtcd is where later releases of kube-aws have etcd's settings.
type nestedEtcd struct {
	Count        int32  `yaml:"count"`
	InstanceType string `yaml:"instanceType"`
	DataVolume   struct {
		Size   int32                `yaml:"size"`
		Unread map[string]yaml.Node `yaml:",inline"`
	} `yaml:"dataVolume"`
	// Subnets name those of the top level.
	Subnets []kubeSubnet         `yaml:"subnets"`
	Unread  map[string]yaml.Node `yaml:",inline"`
}

// flatten moves the nested settings to the keys of earlier releases.
func (k *KubeAWS) flatten() error {
	e := k.Etcd
	k.VPCID = cmp.Or(k.VPCID, k.VPC.ID)
	for key, twice := range map[string]bool{
		"count": e.Count != 0 && k.EtcdCount != 0, "instanceType": e.InstanceType != "" && k.EtcdInstanceType != "",
		"dataVolume.size": e.DataVolume.Size != 0 && k.EtcdDataVolumeSize != 0, "subnets": len(e.Subnets) > 0 && len(k.EtcdSubnets) > 0,
	} {
		if twice {
			return fmt.Errorf("etcd.%s: the same setting is at the top level too; keep one", key)
		}
	}
	k.EtcdCount, k.EtcdInstanceType = cmp.Or(k.EtcdCount, e.Count), cmp.Or(k.EtcdInstanceType, e.InstanceType)
	k.EtcdDataVolumeSize = cmp.Or(k.EtcdDataVolumeSize, e.DataVolume.Size)
	if k.EtcdCount == 0 && len(k.EtcdIPs) == 0 && (e.InstanceType != "" || e.DataVolume.Size != 0 || len(e.Subnets) > 0) {
		k.EtcdCount = 1 // It is kube-aws's default.
	}
	for i, subnet := range k.Subnets {
		if subnet.ID != "" && (subnet.CIDR == "" || k.VPCID == "") {
			return fmt.Errorf("subnets[%d]: machines get their addresses before the stack is made, so a subnet that exists needs its instanceCIDR, and the file vpc.id; "+
				"`aws ec2 describe-subnets --subnet-ids %s` shows both", i, subnet.ID)
		}
	}
	others := slices.Clone(k.Subnets)
	for i, named := range e.Subnets {
		at := slices.IndexFunc(others, func(subnet kubeSubnet) bool { return subnet.Name == named.Name })
		if at < 0 {
			return fmt.Errorf("etcd.subnets[%d]: name one of subnets, and each once; none is left that is named %q", i, named.Name)
		}
		k.EtcdSubnets, others = append(k.EtcdSubnets, others[at]), slices.Delete(others, at, at+1)
	}
	// Clients may run in etcd's subnets too, where there are no others.
	if len(e.Subnets) > 0 && len(others) == 0 {
		k.EtcdSubnets = nil
	} else {
		k.Subnets = others
	}
	return nil
}

// Unread lists the nested settings that have no counterpart in a spec.
func (k KubeAWS) Unread() (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(k.Etcd.Unread)) {
		keys = append(keys, "etcd."+key)
	}
	for _, key := range slices.Sorted(maps.Keys(k.Etcd.DataVolume.Unread)) {
		keys = append(keys, "etcd.dataVolume."+key)
	}
	return keys
}
