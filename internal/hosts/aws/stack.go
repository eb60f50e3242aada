// Package aws renders a CloudFormation template for clusters on dedicated machines. It never calls AWS.
package aws

import (
	"bytes"
	"cmp"
	_ "embed" // For the template.
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/hosts/hostfiles"
)

// MaxInlineTemplate is the size above which CloudFormation takes a template only from S3.
const MaxInlineTemplate = 51_200

const defaultInstanceType = "m6i.large"

// StackPolicy has CloudFormation refuse an update that would replace anything, such as a new image for every instance.
const StackPolicy = `{
  "Statement": [
    {"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"},
    {"Effect": "Deny", "Action": "Update:Replace", "Principal": "*", "Resource": "*",
     "Condition": {"StringEquals": {"ResourceType": ["AWS::EC2::Instance", "AWS::EC2::Volume", "AWS::EC2::NetworkInterface"]}}}
  ]
}
`

//go:embed stack.yaml.tmpl
var stackText string

// stack is what the template is filled in from.
type stack struct {
	v1alpha1.AWS
	// Made are the subnets that do not exist yet.
	Made      []v1alpha1.Subnet
	Clients   []string
	VolumeGiB int64
	Clusters  []cluster
}

type cluster struct {
	// ID ends the logical IDs of its resources. It is empty unless there are two clusters.
	ID        string
	Name      string
	Machines  []machine
	Records   []record
	Grants    []grant
	Endpoints string
}

type machine struct {
	plan.Entry
	Subnet v1alpha1.Subnet
	// Absent leaves out the instance, and keeps its address and its volume.
	Absent bool
	// After is the address of the instance that CloudFormation must be done with first.
	After    string
	UserData string
}

type record struct{ Name, Address string }

// Template renders one stack for a cluster or a pair. It leaves out the instance of the member named by without, if any.
func Template(renderings []hostdir.Rendering, without member.Name) ([]byte, error) {
	s := newStack(renderings[0].Document.Spec)
	var last string
	var names []string
	for i, rendering := range renderings {
		c, err := newCluster(rendering)
		if err != nil {
			return nil, err
		}
		if len(renderings) > 1 {
			c.ID = string(rune('A' + i))
		}
		for j := range c.Machines {
			m := &c.Machines[j]
			if names = append(names, string(m.Name)); m.Name == without {
				m.Absent = true
			} else {
				m.After, last = last, m.Address.Host
			}
		}
		s.Clusters = append(s.Clusters, c)
	}
	if without != "" && !slices.Contains(names, string(without)) {
		return nil, fmt.Errorf("--without: there is no member %q; the members are %s", without, strings.Join(names, ", "))
	}
	return s.render()
}

func newStack(spec v1alpha1.EtcdClusterSpec) *stack {
	s := &stack{AWS: *spec.AWS.DeepCopy(), VolumeGiB: (spec.Storage.Size.Value() + 1<<30 - 1) >> 30}
	s.InstanceType, s.VPCCIDR = cmp.Or(s.InstanceType, defaultInstanceType), s.VPCRange().String()
	for _, subnet := range s.Subnets {
		s.Clients = append(s.Clients, subnet.CIDR)
	}
	if len(s.AdminCIDRs) == 0 {
		s.AdminCIDRs = s.Clients
	}
	// The command line's drills and backups are clients too.
	s.Clients = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Clients, s.AdminCIDRs))))
	s.AdminCIDRs = slices.Compact(slices.Sorted(slices.Values(s.AdminCIDRs)))
	// In an existing VPC, the clients' subnets are someone else's to make.
	wanted := slices.Concat(s.Subnets, s.EtcdSubnets)
	if s.VPCID != "" {
		wanted = slices.Clone(s.MemberSubnets())
	}
	s.Made = slices.DeleteFunc(wanted, func(subnet v1alpha1.Subnet) bool { return subnet.ID != "" })
	return s
}

func newCluster(r hostdir.Rendering) (cluster, error) {
	c := cluster{Name: r.Document.Name, Endpoints: strings.Join(hostfiles.Endpoints(r.Document), ",")}
	if err := checkNoneIsLost(r); err != nil {
		return c, err
	}
	var err error
	if c.Grants, err = grantsFor(r.Document.Spec); err != nil {
		return c, err
	}
	for _, host := range r.Hosts {
		subnet, ok := r.Document.Spec.AWS.SubnetOf(host.Address.Host)
		if !ok {
			return c, fmt.Errorf("spec.aws: %s is still a member, and no subnet for etcd holds its address %s; keep its subnet until it has left", host.Name, host.Address.Host)
		}
		data, err := userData(host.Name)
		if err != nil {
			return c, err
		}
		c.Machines = append(c.Machines, machine{Entry: host, Subnet: subnet, UserData: string(data)})
	}
	for i, name := range hostfiles.StableNames(r.Document, len(r.Document.Spec.Hosts)) {
		c.Records = append(c.Records, record{Name: name, Address: r.Document.Spec.Hosts[i].Address})
	}
	return c, nil
}

// checkNoneIsLost keeps a stack update from deleting a machine whose member may not have left, and from
// pointing every name at a machine that has not joined.
func checkNoneIsLost(r hostdir.Rendering) error {
	for _, earlier := range r.Earlier {
		if !slices.ContainsFunc(r.Hosts, func(h plan.Entry) bool { return h.Address == earlier.Address && h.Name == earlier.Name }) {
			return fmt.Errorf("the template would drop %s, which an earlier one had. If that was deployed, run `quorate status --dir %[2]s` where the members can be reached, and render again; if not, remove %[2]s", earlier.Name, r.Dir)
		}
	}
	stays := func(h plan.Entry) bool { return !h.Retiring && r.Known.Record.Home(h.Name) != nil }
	if r.Document.Spec.AWS.HostedZone.Name != "" && len(r.Document.Spec.Hosts) > 1 && !slices.ContainsFunc(r.Hosts, stays) {
		return fmt.Errorf("spec.hosts: every name in %s would point at a machine that has not joined; move the members in two steps", r.Document.Spec.AWS.HostedZone.Name)
	}
	return nil
}

func (s *stack) render() ([]byte, error) {
	parsed, err := template.New("stack").Funcs(template.FuncMap{
		"quote": func(text any) string { return strconv.Quote(fmt.Sprint(text)) },
		// Logical IDs come from addresses, so that editing the list changes no other member's resources.
		"id": strings.NewReplacer(".", "x", "/", "x").Replace,
		"indent": func(depth int, text string) string {
			margin := strings.Repeat(" ", depth)
			return margin + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+margin)
		},
	}).Parse(stackText)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, s)
	return text.Bytes(), err
}

// HasInstances is false only for a single member that is left out.
func (s *stack) HasInstances() bool {
	return slices.ContainsFunc(s.Clusters[0].Machines, func(m machine) bool { return !m.Absent })
}

// localDisks matches the families with an instance store: those with a d after their generation, and those
// that are made for storage or have accelerators.
var localDisks = regexp.MustCompile(`^([a-z]+\d+[a-z]*d|(d|dl|f|g|gr|h|i|im|is|p|trn)\d)`)

// Recoverable is false where CloudWatch would refuse the alarm, and the stack with it. It excepts x2idn and x2iedn.
func (s *stack) Recoverable() bool {
	return !localDisks.MatchString(s.InstanceType) || strings.HasPrefix(s.InstanceType, "x2i")
}

// MemberPorts are those on which members reach each other.
func (*stack) MemberPorts() map[string]int {
	return map[string]int{"Raft": member.DefaultPort + 1, "Agents": member.DefaultPort + 3}
}
