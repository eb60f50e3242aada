package pace

import (
	"os"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

var planted = os.Getenv("PLANT")

func (j *Judge) Probation() time.Duration {
	if planted == "relapses are forgotten" {
		return firstProbation
	}
	return j.ProbationOriginal()
}

func (s Sample) standsOut(cause member.SlowCause) bool {
	if planted == "slowness with no comparison" {
		return s.Own.Of(cause) >= bars[cause].excess
	}
	return s.standsOutOriginal(cause)
}
