// Package pace says whether a member is slow. It goes by comparison, since what is slow on one disk or in one
// network is usual in another: a member is slow if a quorum of the other voters does far better. So only a minority
// can be, and where all are slow, none is. Each member judges itself, and so needs no coordinator.
package pace

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// bar is what it takes to be slow by one cause.
type bar struct {
	// excess is the least by which a figure must pass the others'.
	excess time.Duration
	// patience is for how long. Time passes twice as fast for a figure that is over by ten times the excess.
	patience time.Duration
}

var bars = map[member.SlowCause]bar{
	member.SlowSyncs: {5 * time.Millisecond, 8 * time.Second},
	// A zone in a neighbouring region is up to 60 ms away, and is no fault.
	member.SlowRoundTrips: {80 * time.Millisecond, 6 * time.Second},
	// The member that has the clients does more work than the others.
	member.SlowApplies: {250 * time.Millisecond, 12 * time.Second},
}

const (
	// A member is slow at slowRatio times the others' figure, and keeps pace again below fitRatio and half the excess.
	slowRatio, fitRatio = 3, 2
	// A verdict ends once the member has kept pace for firstProbation. Each relapse doubles that, up to
	// maxRelapses times, and relapseMemory without one starts over.
	firstProbation = 30 * time.Second
	maxRelapses    = 5
	relapseMemory  = time.Hour
	// setback is how many good seconds a bad one undoes.
	setback = 4
	// steady is how long a member must keep pace before that is taken for a fact.
	steady = 5 * time.Second
	// StrainedSync is slow by any measure: it is raft's whole interval between two heartbeats.
	StrainedSync   = 100 * time.Millisecond
	strainPatience = 8 * time.Second
	// maxGap caps what one sample counts for, so that a machine that stood still proves nothing.
	maxGap = 2 * time.Second
)

// Sample is one comparison.
type Sample struct {
	Own member.Pace
	// Others are the figures of the other voters that are at work, and Quorum is that of all voters.
	Others []member.Pace
	Quorum int
	// Excused is set while the member does work that the others do not. No verdict begins meanwhile.
	Excused bool
}

// Notable reports whether any figure is high enough that the others' could matter.
func Notable(own member.Pace) bool {
	return slices.ContainsFunc(member.SlowCauses[:], func(cause member.SlowCause) bool { return own.Of(cause) >= bars[cause].excess/2 })
}

// baseline is the figure that a quorum of others meets or beats, and zero if too few have one.
func (s Sample) baseline(cause member.SlowCause) time.Duration {
	var figures []time.Duration
	for _, other := range s.Others {
		if figure := other.Of(cause); figure > 0 {
			figures = append(figures, figure)
		}
	}
	if slices.Sort(figures); len(figures) < s.Quorum {
		return 0
	}
	return figures[s.Quorum-1]
}

func (s Sample) standsOut(cause member.SlowCause) bool {
	own, others := s.Own.Of(cause), s.baseline(cause)
	return others > 0 && own >= slowRatio*others && own-others >= bars[cause].excess
}

// keepsPace is not the opposite of standsOut: with too few figures, or one in between, neither holds.
func (s Sample) keepsPace(cause member.SlowCause) bool {
	own, others := s.Own.Of(cause), s.baseline(cause)
	return own > 0 && (own < fitRatio*others || own-others < bars[cause].excess/2)
}

// Judge weighs samples. Its zero value is ready.
type Judge struct {
	last time.Time
	// suspicion has the net time that each of member.SlowCauses has stood out, and calm that in which none has.
	suspicion [len(member.SlowCauses)]time.Duration
	calm      time.Duration
	relapses  int
	liftedAt  time.Time

	strain, strainedSync time.Duration
}

// Weigh returns the verdict that follows from the standing one and a sample.
func (j *Judge) Weigh(now time.Time, standing member.Slowness, s Sample) member.Slowness {
	elapsed := min(now.Sub(j.last), maxGap)
	if j.last.IsZero() {
		elapsed = 0
	}
	j.last = now
	j.weighStrain(elapsed, s)
	j.weighCalm(elapsed, standing.Cause, s)
	found := j.weighSuspicion(elapsed, s)
	switch {
	case standing.Cause == "" && found.Cause != "":
		if j.relapses = min(j.relapses+1, maxRelapses); now.Sub(j.liftedAt) > relapseMemory {
			j.relapses = 0
		}
		j.calm, found.Since = 0, now
		return found
	case standing.Cause == "":
	case found.Cause != "" && found.Cause != standing.Cause && s.keepsPace(standing.Cause):
		found.Since = standing.Since
		return found
	case j.calm >= j.Probation():
		j.Lift(now)
		return member.Slowness{}
	}
	return standing
}

// Lift notes that a verdict has ended, so that the next one counts as a relapse.
func (j *Judge) Lift(now time.Time) {
	clear(j.suspicion[:])
	j.liftedAt = now
}

func (j *Judge) weighSuspicion(elapsed time.Duration, s Sample) (found member.Slowness) {
	for i, cause := range slices.Backward(member.SlowCauses[:]) {
		own, others, bar := s.Own.Of(cause), s.baseline(cause), bars[cause]
		switch {
		case s.Excused || !s.standsOut(cause):
			j.suspicion[i] = max(0, j.suspicion[i]-elapsed)
			continue
		case own-others >= 10*bar.excess:
			j.suspicion[i] += elapsed
		}
		// Samples come about a second apart, so half of one is allowed for.
		if j.suspicion[i] = min(j.suspicion[i]+elapsed, bar.patience); j.suspicion[i] > bar.patience-elapsed/2 {
			found = member.Slowness{Cause: cause, Own: own, Others: others}
		}
	}
	return found
}

func (j *Judge) weighCalm(elapsed time.Duration, cause member.SlowCause, s Sample) {
	switch {
	case slices.ContainsFunc(member.SlowCauses[:], s.standsOut):
		j.calm = max(0, j.calm-setback*elapsed)
	case cause != "" && s.keepsPace(cause), cause == "" && s.keepsPace(member.SlowSyncs) && s.keepsPace(member.SlowRoundTrips):
		j.calm = min(j.calm+elapsed, j.Probation())
	}
}

func (j *Judge) weighStrain(elapsed time.Duration, s Sample) {
	if s.Own.Sync < StrainedSync || s.Excused && j.strainedSync == 0 && s.Own.Sync < 10*StrainedSync {
		elapsed = -elapsed
	}
	switch j.strain = min(max(0, j.strain+elapsed), strainPatience); {
	case j.strain == 0:
		j.strainedSync = 0
	case j.strain == strainPatience && j.strainedSync == 0:
		j.strainedSync = s.Own.Sync
	}
}

// Probation is how long the member must keep pace for a verdict to end.
func (j *Judge) Probation() time.Duration { return firstProbation << j.relapses }

// KeepsPace reports whether the member has done so for some seconds.
func (j *Judge) KeepsPace() bool { return j.calm >= steady }

// Suspects reports whether the member has lately stood out by one cause.
func (j *Judge) Suspects(cause member.SlowCause) bool {
	return j.suspicion[slices.Index(member.SlowCauses[:], cause)] > 0
}

// Strained is as in member.Speed.
func (j *Judge) Strained() time.Duration { return j.strainedSync }
