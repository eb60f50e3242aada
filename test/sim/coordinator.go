package sim

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// longestDelay bounds how late a read or an order can be.
const longestDelay = 30 * time.Second

// coordinator runs the real loop of package coordinate as a coroutine. Whenever that waits for its platform
// or for an agent, the world goes on.
type coordinator struct {
	*world
	name    string
	apiSide int
	// resume and stop are nil while it does not run. yield is the coroutine's own end of them.
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	life   int
	// last is its latest survey, and said the latest decision that it logged.
	last *survey
	said string
}

// killed unwinds a coordinator's stack.
type killed struct{}

func (c *coordinator) start() {
	c.kill()
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(cause)
			}
		}()
		c.yield = yield
		c.loop()
	})
	c.wakeAfter(c.within(time.Second))
}

func (c *coordinator) kill() {
	if c.life++; c.stop != nil {
		c.stop()
		c.resume, c.stop = nil, nil
	}
}

func (c *coordinator) wakeAfter(delay time.Duration) {
	life := c.life
	c.after(delay, func() {
		if c.life == life {
			c.resume()
		}
	})
}

func (c *coordinator) suspend() {
	if !c.yield(struct{}{}) {
		panic(killed{})
	}
}

func (c *coordinator) sleep(delay time.Duration) {
	c.wakeAfter(delay)
	c.suspend()
}

func (c *coordinator) loop() {
	passes := coordinate.NewIn(fakePlatform{c}, coordinate.Surroundings{
		Now: c.wall, Post: c.post, NewToken: func() member.Token { return member.Token("token-" + strconv.Itoa(c.newID())) },
	})
	for {
		outcome, _ := passes.Pass(context.Background()) // The fake platform's survey never fails.
		c.decided(outcome)
		// A real one also wakes when an agent has news.
		pause := outcome.RecheckAfter()
		if outcome.Decision.Verdict == plan.Wait && !c.storm.over {
			pause = c.within(pause)
		}
		c.sleep(pause + c.within(100*time.Millisecond))
	}
}

func (c *coordinator) decided(outcome coordinate.Outcome) {
	decision := outcome.Decision
	if outcome.StepError != nil {
		c.logf("%s: not yet: %v", c.name, outcome.StepError)
	} else if decision.Step != nil {
		c.count("Step " + reflect.TypeOf(decision.Step).Name())
		c.lastDone = c.now
	}
	if request, pending := plan.Pending(outcome.Survey.Spec, outcome.Survey.Observation); pending && decision.Reason == plan.ReasonPaused {
		c.violate(NoRequestLiesInWait, "%s would be carried out at the next resume", request.ID)
	}
	if c.decision = decision; decision.Message == c.said {
		return
	}
	if c.said = decision.Message; decision.Step == nil {
		c.logf("%s: %s", c.name, decision)
	}
	c.count(string(decision.Verdict) + " " + string(decision.Reason))
	if c.options.OnDecision != nil {
		c.options.OnDecision(outcome)
	}
}

func (c *coordinator) latency() time.Duration {
	if c.storm.slow > 0 && c.oneIn(4) {
		return c.usually(4*time.Second, longestDelay)
	}
	return c.within(100 * time.Millisecond)
}

// read makes reads at once, each of which lands at its own time, and returns after the slowest.
func (c *coordinator) read(reads int, read func(int)) {
	var slowest time.Duration
	for i := range reads {
		delay := c.latency()
		slowest = max(slowest, delay)
		c.after(delay, func() { read(i) })
	}
	c.sleep(slowest)
}

// A call changes something, and answers once, or never.
type call func(answer func(error))

// write makes calls at once. One may also land a second time, long after, and the coordinator may die
// with only some of them made.
func (c *coordinator) write(calls ...call) (err error) {
	if c.storm.slow > 0 && c.oneIn(3) {
		again := pick(c.world, calls...)
		c.after(c.within(longestDelay), func() { again(func(error) {}) })
	}
	dies := c.storm.fragile > 0 && c.oneIn(3)
	if dies {
		calls = calls[:c.rand.IntN(len(calls)+1)]
		c.logf("%s dies after %d calls", c.name, len(calls))
		c.after(0, c.start)
	}
	open := len(calls)
	for _, call := range calls {
		answered, life := false, c.life
		answer := func(failure error) {
			if !answered && !dies && c.life == life {
				answered, err = true, errors.Join(err, failure)
				if open--; open == 0 {
					c.wakeAfter(0)
				}
			}
		}
		delay := c.latency()
		c.after(delay, func() { call(answer) })
		c.after(delay+agentapi.Membership.Timeout, func() { answer(errSilent) })
	}
	c.suspend()
	return err
}

// change is write for one call that is answered at once.
func (c *coordinator) change(do func() error) error {
	return c.write(func(answer func(error)) { answer(do()) })
}

// post is the network. A frozen agent gets its order when it thaws, however late that is.
func (c *coordinator) post(_ context.Context, _ coordinate.Survey, letters ...coordinate.Letter) error {
	var calls []call
	for _, letter := range letters {
		h := c.last.home(letter.To)
		calls = append(calls, func(answer func(error)) {
			if h.core == nil || h.apiSide != c.apiSide {
				answer(errSilent)
				return
			}
			h.later(0, func() {
				h.obey(letter.Order, func(err error) {
					if refusal, refused := errors.AsType[lifecycle.Refusal](err); refused {
						h.count("order refused")
						err = agentapi.Refuse("%s", refusal)
					}
					answer(err)
				})
			})
		})
	}
	return c.write(calls...)
}
