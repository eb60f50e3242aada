package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

var zones = []member.Zone{"a", "b", "c", "d"}

// flaw is what is wrong with a template.
type flaw string

const (
	sound     flaw = "sound"
	rejected  flaw = "rejected"  // etcd refuses a flag
	crashes   flaw = "crashes"   // etcd exits
	hangs     flaw = "hangs"     // etcd runs, and never finds its peers
	noImage   flaw = "noImage"   // the pod never starts
	forbidden flaw = "forbidden" // the pod is never made
)

// tooLittle is the memory limit under which etcd is killed.
const tooLittle = -1

type fakeTemplate struct {
	revision int
	flaw     flaw
	// memory can be changed in place.
	memory int
	// lingers gives it the longest drain delay that a spec may have.
	lingers bool
	// These follow from the founding record, and not from the spec alone.
	version  string
	release  fakeRelease
	adopting bool
	backsUp  bool
	// twoStores is set where there are two sites.
	twoStores bool
}

// flawFlag carries the flaw to the fake etcd.
const flawFlag = "log-level"

// misspelled reports whether etcd would refuse a flag for its name, which the planner can know, and not for its value.
func (t fakeTemplate) misspelled() bool { return t.flaw == rejected && t.revision%4 == 0 }

// real is the template that an agent gets.
func (t fakeTemplate) real() member.Template {
	template := member.Template{Version: t.version, QuotaBytes: quota, DrainDelay: time.Second, RestartedAt: strconv.Itoa(t.revision)}
	if t.lingers {
		template.DrainDelay = 2 * time.Minute
	}
	if t.flaw != sound {
		template.Flags = map[string]string{flawFlag: string(t.flaw)}
	}
	if t.misspelled() {
		template.Flags["log-lvl"] = "info"
	}
	if t.adopting {
		template.Adoption = adoption
	}
	if t.backsUp {
		template.Backup = &member.Backup{}
	}
	if t.twoStores {
		template.Backup = &member.Backup{Place: member.Place{URL: "own"}, Recipients: []string{"key"}, Second: &member.SecondStore{Place: member.Place{URL: "other"}}}
	}
	return template
}

func (t fakeTemplate) grace() time.Duration { return t.real().GracePeriod() }

func templateOf(given member.Template) fakeTemplate {
	revision, _ := strconv.Atoi(given.RestartedAt)
	return fakeTemplate{
		revision: revision, flaw: cmp.Or(flaw(given.Flags[flawFlag]), sound), version: given.Version, release: parseRelease(given.Version),
		adopting: given.Adoption != nil, backsUp: given.Backup != nil, twoStores: len(given.Backup.Stores()) > 1, lingers: given.DrainDelay > time.Second,
	}
}

func (t fakeTemplate) String() string {
	return fmt.Sprintf("{%d %s %d %s}", t.revision, t.flaw, t.memory, t.version)
}

// templateUnder is what members should run, given the founding record.
func (w *world) templateUnder(spec fakeSpec, founding *plan.ClusterRecord) fakeTemplate {
	wanted := member.Template{Version: spec.Version}
	if spec.Adoption != "" {
		wanted.Adoption = &member.Adoption{}
	}
	wanted = founding.Template(wanted)
	t := spec.template
	t.version, t.release, t.adopting = wanted.Version, parseRelease(wanted.Version), wanted.Adoption != nil
	if t.backsUp = spec.Backups.To.URL != ""; w.kubernetes && t.release.patch == missingPatch && t.flaw != forbidden {
		t.flaw = noImage
	}
	return t
}

// fakeSpec is the whole document.
type fakeSpec struct {
	plan.Spec
	generation int64
	template   fakeTemplate
	// lastSound is the template that a revert goes back to.
	lastSound     fakeTemplate
	class         int
	versionBefore string
	askedToDemote bool
}

func (s fakeSpec) String() string {
	return fmt.Sprintf("replicas=%d zones=%v pinned=%t majority=%q leader=%q heal=%s paused=%t template=%v class=%d version=%s adopt=%q",
		s.Replicas, s.Zones, s.Pinned, s.MajorityZone, s.LeaderZone, s.HealAfter, s.Paused, s.template, s.class, s.Version, s.Adoption)
}

func (w *world) firstSpec() fakeSpec {
	spec := fakeSpec{generation: 1, template: fakeTemplate{flaw: sound}, lastSound: fakeTemplate{flaw: sound}}
	spec.Prefix, spec.Replicas, spec.HealAfter = "m", pick(w, 1, 3, 3, 3, 3, 5, 5, 7), pick(w, 0, healAfter, healAfter, healAfter)
	spec.Version, spec.Quota = pick(w, releases...), quota
	spec.versionBefore, spec.LeaveFirst = spec.Version, w.oneIn(2)
	spec.Defragmentation.MinFree, spec.AuthOff = liveData, true
	if w.oneIn(4) {
		spec.Auth.Enabled, spec.AuthOff = true, false
	}
	if w.oneIn(2) {
		spec.Backups.To.URL = "the store"
	}
	if w.changeZones(&spec); w.dedicated {
		spec.HealAfter = 0 // There is no spare machine to go to.
	}
	return spec
}

func (w *world) changeZones(spec *fakeSpec) {
	spec.Zones, spec.Pinned, spec.MajorityZone, spec.LeaderZone = zones, w.oneIn(2) && !w.dedicated, "", ""
	if spec.Pinned {
		spec.Zones = pick(w, zones[:3], zones[:3], zones[1:], zones[:2], zones[2:], zones[:1], zones)
		if len(spec.Zones) == 2 && w.oneIn(2) {
			spec.MajorityZone = pick(w, spec.Zones...)
		}
	}
	if w.oneIn(3) {
		spec.LeaderZone = pick(w, spec.Zones...)
	}
}

func (w *world) edit(change func(*fakeSpec)) {
	spec := &w.store.spec
	change(spec)
	spec.generation++
	if spec.template.flaw == sound && spec.template.memory != tooLittle {
		spec.lastSound = spec.template
	}
	w.logf("SPEC %s", *spec)
	if w.dedicated {
		w.listMachines("")
	}
}

func (w *world) changeSpec() {
	w.edit(func(spec *fakeSpec) {
		switch w.rand.IntN(13) {
		case 0, 1, 2:
			spec.template.revision, spec.template.flaw = w.newID(), sound
		case 3:
			spec.template.revision, spec.template.flaw = w.newID(), pick(w, rejected, crashes, hangs)
			if w.kubernetes && w.oneIn(3) {
				spec.template.flaw = pick(w, noImage, forbidden)
			}
		case 4:
			spec.template = spec.lastSound
		case 5, 6, 7:
			spec.Replicas = pick(w, 0, 1, 3, 3, 3, 5, 5, 7)
		case 8:
			w.changeZones(spec)
		case 9:
			if w.kubernetes {
				spec.class = 1 - spec.class
			}
		case 10:
			if w.kubernetes {
				spec.template.memory = pick(w, 0, 1, 2, tooLittle)
			}
		case 11:
			spec.Paused = !spec.Paused && w.oneIn(2)
		case 12:
			spec.Auth = pick(w, member.Auth{}, member.Auth{Enabled: true}, member.Auth{Enabled: true, Users: []member.User{{Name: "app"}}})
			spec.AuthOff, w.usersChangedAt = !spec.Auth.Enabled, w.now
			for _, group := range w.groups {
				group.restored = false
			}
		}
	})
}
