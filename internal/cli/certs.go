package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

func (a *app) certsCommand() *cobra.Command {
	return parent("certs", "See when certificates expire, or replace them", a.certsStatusCommand(), a.rotateCommand())
}

func (a *app) certsStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List every certificate's expiry, and how far a rotation has come"}
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		survey, err := handle.Survey(ctx)
		if err != nil {
			return err
		}
		clients := map[member.UserName]time.Time{}
		for _, user := range append([]member.User{{Name: member.Root}}, survey.Spec.Auth.Users...) {
			// Whoever may not read a user's credentials still gets the rest.
			if connection, err := handle.Connection(ctx, user.Name); err == nil && connection.Cert != "" {
				cert, _ := pki.Dir("").Read(connection.Cert)
				clients[user.Name] = pki.Expiry(cert)
			}
		}
		screen.Print(display.Certificates(survey.Observation, clients, time.Now()))
		return nil
	})
}

func (a *app) rotateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate", Short: "Issue every certificate again, or replace the CAs", Long: `Issue every certificate again, with no restart. That also happens by itself, well before they expire.

With --ca, replace the CAs as well. Members restart to trust both, and clients' files get the new CA
and a certificate from it. The rotation then waits: once every client has loaded its new files, run
"certs rotate --finish", which drops the old CA. A CA from spec.tls is replaced by changing it there.`}
	newCA := cmd.Flags().Bool("ca", false, "start to replace the CAs")
	finish := cmd.Flags().Bool("finish", false, "drop the old CA; clients that still rely on it are cut off")
	eitherFlag(cmd, "ca", "finish")
	waiting := addWaitFlags(cmd)
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		document, err := handle.Get(ctx)
		if err != nil {
			return err
		}
		ownCA := document.Spec.TLS.CA == "" && document.Spec.TLS.Issuer == nil && document.Spec.TLS.Client != v1alpha1.ClientTLSDisabled
		err = handle.UpdateAuthority(ctx, func(authority pki.Authority) (next pki.Authority, err error) {
			switch {
			case *newCA:
				next, err = authority.Rotate(ownCA, time.Now())
			case *finish:
				next, err = authority.Consent()
			default:
				next = authority.Reissued()
			}
			return next, err
		})
		if err != nil {
			return err
		}
		screen.Printf("The rotation is stored. `quorate certs status` shows how far it has come.")
		if !waiting.wait {
			return nil
		}
		return awaitRotation(ctx, handle, screen, waiting.timeout)
	})
}

func awaitRotation(ctx context.Context, handle cluster.Handle, screen *display.Screen, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer screen.Live("")
	last, watch := "nothing has been observed", stallWatch{movedAt: time.Now()}
	for ; ctx.Err() == nil; handle.Await(ctx, time.Second) {
		survey, err := handle.Survey(ctx)
		if err != nil {
			screen.Log("error", err.Error())
			continue
		}
		var atRest bool
		if last, atRest = conditions.RotationReport(survey.Observation); atRest {
			screen.Live("")
			screen.Printf("%s", display.Sentence(last))
			return nil
		}
		c, err := handle.Get(ctx)
		if err != nil || display.Condition(c.Status, v1alpha1.ConditionReady).Status == "True" {
			screen.Log("", last)
		} else if err := watch.check(c); err != nil {
			return err
		} else {
			screen.Progress(c)
		}
	}
	return fmt.Errorf("not complete after %s, and still in progress: %s", timeout, last)
}
