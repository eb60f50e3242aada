package plan

import "os"

func (s *situation) checkRestart(seat Seat) *Decision {
	if os.Getenv("PLANT") == "updates ignore sick members" {
		return nil
	}
	return s.checkRestartOriginal(seat)
}

func refusePaused(s *situation) *Decision {
	if os.Getenv("PLANT") == "a request outlasts a pause" {
		return nil
	}
	return refusePausedOriginal(s)
}
