package display

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Certificates is a table of the members' and the clients' certificates, and the state of a rotation.
func Certificates(seen plan.Observation, clients map[member.UserName]time.Time, now time.Time) string {
	var rows [][]string
	add := func(holder, file string, expiry time.Time) {
		left := duration.HumanDuration(expiry.Sub(now))
		switch {
		case expiry.Before(now):
			left = bad.Render("expired")
		case expiry.Sub(now) < conditions.ExpiryWarning:
			left = wary.Render(left)
		}
		rows = append(rows, []string{line(holder), line(file), expiry.UTC().Format(time.DateOnly), left})
	}
	for _, home := range seen.Homes {
		if home.Report == nil {
			rows = append(rows, []string{line(string(home.Name)), "", "", bad.Render("its agent does not answer")})
			continue
		}
		expiries := home.Report.Certificates.Expiries
		for _, file := range slices.Sorted(maps.Keys(expiries)) {
			add(string(home.Name), file, expiries[file])
		}
	}
	for _, user := range slices.Sorted(maps.Keys(clients)) {
		add("user "+string(user), "tls.crt", clients[user])
	}
	rotation, _ := conditions.RotationReport(seen)
	return Table([]string{"HOLDER", "FILE", "EXPIRES", "LEFT"}, rows) + "\n" + Sentence(rotation) + "\n"
}

// Sentence gives a message a capital and a full stop.
func Sentence(message string) string {
	if message = line(message); message == "" {
		return ""
	}
	return strings.ToUpper(message[:1]) + message[1:] + "."
}
