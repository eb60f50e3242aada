package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"quorate.dev/quorate/api/v1alpha1"
)

// Screen is an output that is redrawn on a terminal, and gets plain lines elsewhere.
// It is safe for concurrent use.
type Screen struct {
	raw, styled io.Writer
	// terminal is nil unless the output is one.
	terminal *os.File

	mu sync.Mutex
	// live is the block at the bottom, and height the rows that it took.
	live   string
	height int
	// said has the last line on each subject.
	said map[string]string
}

// NewScreen returns a screen that uses colour only where it is wanted.
func NewScreen(out io.Writer) *Screen {
	s := &Screen{raw: out, styled: colorprofile.NewWriter(out, os.Environ()), said: map[string]string{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = file
	}
	return s
}

// IsTerminal reports whether the screen can be redrawn.
func (s *Screen) IsTerminal() bool { return s.terminal != nil }

// Print writes text that stays, above the live block.
func (s *Screen) Print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(text, s.live)
}

// Printf formats one line, which may hold text from anywhere.
func (s *Screen) Printf(format string, args ...any) {
	s.Print(Plain(fmt.Sprintf(format, args...)) + "\n")
}

// Log writes a line with the time, unless it is the last one on its subject.
func (s *Screen) Log(subject, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.said[subject] != message {
		s.said[subject] = message
		s.draw(faint.Render(time.Now().Format(time.TimeOnly))+" "+line(message)+"\n", s.live)
	}
}

// Live replaces the block at the bottom of a terminal. Elsewhere it does nothing.
func (s *Screen) Live(block string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal != nil && block != s.live {
		s.draw("", block)
	}
}

func (s *Screen) draw(permanent, live string) {
	if s.height > 0 {
		_, _ = io.WriteString(s.raw, "\r"+ansi.CursorUp(s.height)+ansi.EraseScreenBelow)
	}
	s.live, s.height = live, 0
	if live != "" {
		// A block that the terminal wrapped or scrolled could not be erased again.
		if width, rows, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 1 && rows > 1 {
			lines := fit(live, width-1)
			live = strings.Join(lines[:min(len(lines), rows-1)], "\n") + "\n"
		}
		s.height = strings.Count(live, "\n")
	}
	_, _ = io.WriteString(s.styled, permanent+live)
}

// Progress shows a cluster that is changing: its live status on a terminal, and a line for each change elsewhere.
func (s *Screen) Progress(cluster *v1alpha1.EtcdCluster) {
	if s.terminal != nil {
		s.Live("\n" + Status(cluster, time.Now()))
		return
	}
	s.Log("", Condition(cluster.Status, v1alpha1.ConditionReady).Message)
}
