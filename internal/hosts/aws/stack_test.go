package aws

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
)

type resourceDefinition struct {
	Type                string         `yaml:"Type"`
	DependsOn           string         `yaml:"DependsOn"`
	DeletionPolicy      string         `yaml:"DeletionPolicy"`
	UpdateReplacePolicy string         `yaml:"UpdateReplacePolicy"`
	Properties          map[string]any `yaml:"Properties"`
}

type resources map[string]resourceDefinition

func rendered(t *testing.T, spec string, without member.Name) resources {
	t.Helper()
	const head = `{apiVersion: quorate.dev/v1alpha1, kind: EtcdCluster, spec: {aws: {
		subnets: [{zone: eu-west-1a, cidr: 10.0.0.0/24}], adminCIDRs: [10.9.9.9/32],
		etcdSubnets: [{zone: eu-west-1a, cidr: 10.0.8.0/28}, {zone: eu-west-1b, cidr: 10.0.9.0/28}]}, `
	cluster, err := document.Read("test", strings.NewReader(strings.ReplaceAll(head, "\t", " ")+spec+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	rendering, err := hostdir.Dir(t.TempDir()).Prepare(cluster)
	if err != nil {
		t.Fatal(err)
	}
	text, err := Template([]hostdir.Rendering{rendering}, without)
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(text), "PRIVATE KEY") || strings.Contains(string(text), "0.0.0.0/0") {
		t.Error("the template holds a key, or is open to the world")
	}
	var template struct {
		Resources resources `yaml:"Resources"`
	}
	if err := yaml.Unmarshal(text, &template); err != nil {
		t.Fatal(err)
	}
	return template.Resources
}

func (r resources) of(kind string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(id string) bool { return r[id].Type != "AWS::"+kind })
}

func TestInstancesAreUpdatedOneAfterAnother(t *testing.T) {
	for without, want := range map[member.Name]int{"": 5, "main-10-0-8-4": 4, "main-10-0-8-5": 4} {
		r := rendered(t, "replicas: 5", without)
		follower := map[string]string{}
		for _, id := range r.of("EC2::Instance") {
			follower[r[id].DependsOn] = id
		}
		chain := 0
		for id := follower[""]; id != ""; id = follower[id] {
			chain++
		}
		if chain != want || len(r.of("EC2::Instance")) != want || len(r.of("CloudWatch::Alarm")) != want {
			t.Errorf("without %q, %d instances are in the chain %v", without, chain, follower)
		}
		if len(r.of("EC2::Volume")) != 5 || len(r.of("EC2::NetworkInterface")) != 5 {
			t.Errorf("without %q, a volume or an address has gone", without)
		}
	}
}

func TestATypeWithLocalDisksHasNoAlarm(t *testing.T) {
	for want, families := range map[int]string{
		1: "t3 m6i m7i-flex c7gn r5b x2idn x2iedn inf2",
		0: "m6id m5ad r5dn c7gd z1d x2gd i4i i3en im4gn is4gen d3 g5 p5",
	} {
		for family := range strings.FieldsSeq(families) {
			s := &stack{Clusters: []cluster{{Machines: []machine{{}}}}}
			s.InstanceType = family + ".large"
			if text, err := s.render(); err != nil || strings.Count(string(text), "AWS::CloudWatch::Alarm") != want {
				t.Errorf("%s does not have %d alarms: %v", family, want, err)
			}
		}
	}
}

func TestEditingTheSpecChangesNoInstanceThatStays(t *testing.T) {
	before, after := rendered(t, "replicas: 3", ""), rendered(t, "replicas: 7, version: 3.7.5, etcd: {quota: 4Gi}", "")
	for _, id := range slices.Concat(before.of("EC2::Instance"), before.of("EC2::Volume"), before.of("EC2::NetworkInterface")) {
		if was, is := fmt.Sprint(before[id]), fmt.Sprint(after[id]); was != is {
			t.Errorf("%s changed from\n%s\nto\n%s", id, was, is)
		}
	}
}

func TestWhatAMemberIsGiven(t *testing.T) {
	r := rendered(t, "placement: {zones: [eu-west-1a, eu-west-1b], majorityZone: eu-west-1b}, storage: {size: 1500Mi}", "")
	if got := fmt.Sprint(r.of("EC2::Volume")); got != "[Volume10x0x8x4 Volume10x0x9x4 Volume10x0x9x5]" {
		t.Fatalf("the volumes are %s", got)
	}
	for _, id := range r.of("EC2::Volume") {
		v := r[id]
		if v.Properties["Encrypted"] != true || v.Properties["Size"] != 2 || v.DeletionPolicy != "RetainExceptOnCreate" || v.UpdateReplacePolicy != "Retain" {
			t.Errorf("%s is %+v", id, v)
		}
	}
	if size := len(fmt.Sprint(r["Instance10x0x8x4"].Properties["UserData"])); size < 100 || size > 4<<10 {
		t.Errorf("the user data has %d bytes, of the 16 KB that EC2 allows", size)
	}
	if !strings.Contains(fmt.Sprint(r["Instance10x0x8x4"].Properties["UserData"]), "StandardOutput=journal+console") {
		t.Error("the installer's errors stay on a machine that nobody can log in to")
	}
	var open []string
	for _, rule := range r["Members"].Properties["SecurityGroupIngress"].([]any) {
		fields := rule.(map[string]any)
		open = append(open, fmt.Sprintf("%v:%v-%v", fields["CidrIp"], fields["FromPort"], fields["ToPort"]))
	}
	if got := fmt.Sprint(open); got != "[10.0.0.0/24:2379-2379 10.9.9.9/32:2379-2379 10.9.9.9/32:2381-2382]" {
		t.Errorf("it is open to %s", got)
	}
	if policy := fmt.Sprint(r["Role10x0x8x4"].Properties["Policies"]); strings.Count(policy, "main-10-0-8-4/*") != 2 || strings.Count(policy, "Action:") != 2 {
		t.Errorf("its role allows %s", policy)
	}
}

func TestAMemberReachesItsBackupsAndNoMore(t *testing.T) {
	r := rendered(t, `backup: {url: "s3://safe/new/?region=eu-west-1"}, restoreFrom: {url: "s3://old/snapshot.db"}`, "")
	policy := fmt.Sprint(r["Role10x0x8x4"].Properties["Policies"])
	for _, want := range []string{
		"Action:[s3:GetObject s3:PutObject s3:DeleteObject s3:AbortMultipartUpload] Effect:Allow Resource:[arn:${AWS::Partition}:s3:::safe/new/*]",
		"Action:[s3:GetObject] Effect:Allow Resource:[arn:${AWS::Partition}:s3:::old/snapshot.db/* arn:${AWS::Partition}:s3:::old/snapshot.db]",
	} {
		if !strings.Contains(policy, want) || strings.Count(policy, "Action:") != 6 {
			t.Errorf("its role allows %s", policy)
		}
	}
}
