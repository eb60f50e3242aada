package hostfiles

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
)

// Pair splits a document for two zones, as it was written, into NAME-a and NAME-b. Each has its
// majority in one zone, so one of them keeps quorum whichever zone is lost.
func Pair(document *v1alpha1.EtcdCluster) ([]*v1alpha1.EtcdCluster, field.ErrorList) {
	size, errs := pairSize(&document.Spec)
	if len(errs) > 0 {
		return nil, errs
	}
	if document.Spec.Adopt != nil {
		return nil, field.ErrorList{field.Forbidden(field.NewPath("spec", "adopt"), "two clusters cannot adopt one; leave out --pair")}
	}
	whole := document.DeepCopy()
	whole.Spec.Placement.MajorityZone = ""
	if errs := whole.Spec.ValidateMachines(); len(errs) > 0 {
		return nil, errs
	}
	if len(whole.Spec.Hosts) == 0 {
		whole.Spec.Hosts = whole.Spec.DealHosts(2 * size)
	}
	inZone := map[string][]v1alpha1.Host{}
	for _, host := range whole.Spec.Hosts {
		subnet, _ := whole.Spec.AWS.SubnetOf(host.Address)
		zone := cmp.Or(host.Zone, subnet.Zone)
		inZone[zone] = append(inZone[zone], host)
	}
	zones := slices.Sorted(maps.Keys(inZone))
	if len(zones) != 2 || len(inZone[zones[0]]) != size {
		fix := fmt.Sprintf("--pair needs two zones with %d machines in each; with three zones, one cluster survives the loss of any", size)
		return nil, field.ErrorList{field.Invalid(field.NewPath("spec", "hosts"), zones, fix)}
	}
	pair := []*v1alpha1.EtcdCluster{whole.DeepCopy(), whole.DeepCopy()}
	for i, half := range pair {
		half.Name, half.Spec.Hosts = PairNames(whole.Name)[i], nil
		// The clusters take each zone's machines in turn, so that longer lists move none from one to the other.
		for n := range size {
			half.Spec.Hosts = append(half.Spec.Hosts, inZone[zones[(i+n)%2]][n])
		}
		if backup := half.Spec.Backup; backup != nil {
			if backup.URL = below(backup.URL, half.Name); backup.Second != nil {
				backup.Second.URL = below(backup.Second.URL, half.Name)
			}
		}
		if standby := half.Spec.Standby; standby != nil && standby.From != nil {
			standby.From.URL = below(standby.From.URL, half.Name)
		}
		if source := half.Spec.RestoreFrom; source != nil {
			source.URL = below(source.URL, half.Name)
		}
	}
	return pair, nil
}

// PairNames are those of the two clusters that a document of that name becomes.
func PairNames(name string) [2]string { return [2]string{name + "-a", name + "-b"} }

// below gives a cluster a place of its own in a store.
func below(store v1alpha1.StoreURL, name string) v1alpha1.StoreURL {
	place, _, _ := strings.Cut(string(store), "?")
	return v1alpha1.StoreURL(strings.TrimSuffix(place, "/")+"/"+name) + store[len(place):]
}

// pairSize is how many members each cluster has.
func pairSize(spec *v1alpha1.EtcdClusterSpec) (int, field.ErrorList) {
	sizes := []int{3, 5, 7}
	if listed := len(spec.Hosts); listed > 0 {
		if listed%2 != 0 || !slices.Contains(sizes, listed/2) {
			return 0, field.ErrorList{field.Invalid(field.NewPath("spec", "hosts"), listed, "--pair makes two clusters; list 6, 10 or 14 machines, half in each zone")}
		}
		return listed / 2, nil
	}
	size := int(*cmp.Or(spec.Replicas, new(int32(v1alpha1.DefaultReplicas))))
	if !slices.Contains(sizes, size) {
		return 0, field.ErrorList{field.Invalid(field.NewPath("spec", "replicas"), size, "use 3, 5 or 7, the size of each cluster of the pair")}
	}
	return size, nil
}
