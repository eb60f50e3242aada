package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	// monitorPeriod is how often etcd's leader asks the members for their versions.
	monitorPeriod = 4 * time.Second
	// missingPatch is that of the releases that have no image and no binary.
	missingPatch = 99
)

var (
	releases        = []string{"3.5.20", "3.5.36", "3.6.5", "3.6.17", "3.7.4"}
	missingReleases = []string{"3.5.99", "3.6.99", "3.7.99"}
	// patchFloors are the simulator's own, so that a mistake in package release cannot hide itself.
	patchFloors = map[int]int{5: 32, 6: 11}
)

type fakeRelease struct{ minor, patch int }

func parseRelease(text string) (r fakeRelease) {
	minor, patch, _ := strings.Cut(strings.TrimPrefix(text, "3."), ".")
	r.minor, _ = strconv.Atoi(minor)
	r.patch, _ = strconv.Atoi(patch)
	return r
}

func (r fakeRelease) String() string { return fmt.Sprintf("3.%d.%d", r.minor, r.patch) }

// fakeFormat is what raft has agreed on about versions. Zero is "not yet" and "no downgrade".
type fakeFormat struct{ minor, downgrade int }

// monitorVersions is etcd's: the cluster's version follows the oldest member, or a downgrade's target, but
// only while every member answers. Each member's storage follows a little later.
func (e *fakeEtcd) monitorVersions() {
	w := e.world
	if e.leader == nil || w.now < e.monitorAt {
		return
	}
	e.monitorAt = w.now + monitorPeriod
	for _, h := range w.homes {
		if e.holds(h) && h.synced() && h.disk.storage != h.disk.format.minor {
			h.disk.storage, h.disk.convertedAt = h.disk.format.minor, w.now
		}
	}
	var minors []int
	for _, peer := range e.members {
		h := e.homeOf(peer.ID)
		if h == nil || !h.up() || h.raftSide != e.leader.raftSide {
			return
		}
		minors = append(minors, h.template.release.minor)
	}
	before, lowest := e.format, slices.Min(minors)
	switch target := e.format.downgrade; {
	case target == 0:
		e.format.minor = max(e.format.minor, lowest)
	case slices.Max(minors) == target:
		e.format = fakeFormat{minor: target}
	default:
		e.format.minor = target
	}
	if e.format != before {
		w.logf("etcd's version is %+v", e.format)
	}
	if before.minor != 0 && e.format.minor > before.minor {
		w.count("etcd upgrades")
	} else if e.format.minor < before.minor {
		w.count("etcd downgrades")
	}
}

func (e *fakeEtcd) downgrade(minor int) error {
	switch {
	case minor == e.format.downgrade:
	case minor == 0 || e.format.downgrade == 0 && minor == e.format.minor-1:
		e.format.downgrade = minor
		e.logf("etcd's version is %+v", e.format)
	default:
		return errors.New("etcd refuses the downgrade")
	}
	return nil
}

// tooOld reports whether the binary refuses the data.
func (h *fakeHome) tooOld() bool {
	return h.template.release.minor < max(h.disk.format.minor, h.disk.storage)
}

// tooNew reports whether the binary would skip a minor version.
func (h *fakeHome) tooNew() bool {
	return h.disk.storage != 0 && h.template.release.minor > h.disk.storage+1
}

// joins is etcd's check of a joining member. Once a downgrade has taken effect no release passes it.
func (h *fakeHome) joins(format fakeFormat) bool {
	if format.downgrade != 0 {
		return format.minor == h.template.release.minor+1
	}
	return format.minor <= h.template.release.minor
}

func (h *fakeHome) reportVersion(r *lifecycle.Status) {
	if h.template.release.minor == 5 { // It tells of neither.
		r.StorageMinor = 5
		return
	}
	r.StorageMinor, r.DowngradeMinor = h.disk.storage, h.disk.format.downgrade
	r.Converting = h.process.downgraded && r.DowngradeMinor == 0 && h.disk.format.minor != h.disk.storage
	h.process.downgraded = r.Converting || r.DowngradeMinor != 0
}

func (w *world) changeVersion() {
	// Until the version is on record, members start on whatever the spec says.
	if founding := w.store.Founding; founding == nil || founding.Progress.Version == "" {
		return
	}
	w.edit(func(spec *fakeSpec) {
		switch was := spec.Version; w.rand.IntN(6) {
		case 0:
			spec.Version, spec.versionBefore = pick(w, missingReleases...), was
		case 1, 2:
			spec.Version, spec.versionBefore = spec.versionBefore, was
		default:
			spec.Version, spec.versionBefore = pick(w, releases...), was
		}
	})
}

// correctVersion leaves a release that does not exist, as the planner's messages say.
func (w *world) correctVersion() {
	if parseRelease(w.store.spec.Version).patch == missingPatch {
		w.edit(func(spec *fakeSpec) { spec.Version = pick(w, releases...) })
	} else if stop := w.templateUnder(w.store.spec, w.store.Founding).release; stop.patch == missingPatch && w.decision.Verdict != plan.Act {
		i := slices.IndexFunc(releases, func(text string) bool { return parseRelease(text).minor == stop.minor })
		w.count("a person corrects a stop")
		w.edit(func(spec *fakeSpec) { spec.Version = releases[i] })
	} else if stuck := w.homesThat((*fakeHome).tooOld); len(stuck) > 0 && w.etcd.leader == nil && strings.Contains(w.decision.Message, "the release that wrote it") {
		wrote := max(stuck[0].disk.format.minor, stuck[0].disk.storage)
		i := slices.IndexFunc(releases, func(text string) bool { return parseRelease(text).minor == wrote })
		w.count("a person names the release that wrote the data")
		w.edit(func(spec *fakeSpec) { spec.Version = releases[i] })
	}
}

func (w *world) checkReadable(s *survey, h *fakeHome) {
	if h.seenHealthy(s) && h.disk.storage > s.template.release.minor && h.disk.convertedAt < s.startedAt {
		w.violate(DataStaysReadable, "%s is to run %s on data of 3.%d", h.name, s.template.release, h.disk.storage)
	}
}

func (w *world) checkFloor(s *survey, step plan.SetProgress) {
	if step.To.Version == step.From.From && slices.ContainsFunc(s.homes, (*fakeHome).tooOld) {
		return // A downgrade has to be turned back, and the members have run that release before.
	}
	from, to := parseRelease(step.From.Version), parseRelease(step.To.Version)
	for _, h := range s.homes {
		runs := h.template.release
		if from.minor != 0 && to.minor > from.minor && h.seenHealthy(s) && runs.minor < to.minor && runs.patch < patchFloors[runs.minor] {
			w.violate(FloorFirst, "%s is to go from %s to %s", h.name, runs, to)
		}
	}
}
