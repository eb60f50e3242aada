package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
)

func requestRestart(ctx context.Context, handle cluster.Handle) (cluster.Change, error) {
	at := time.Now().UTC().Format(time.RFC3339Nano)
	return handle.Edit(ctx, func(spec *v1alpha1.EtcdClusterSpec) { spec.RestartedAt = at })
}

func (a *app) restartCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restart", Short: "Restart every member: sick ones first, the leader last"}
	waiting := addWaitFlags(cmd)
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		change, err := requestRestart(ctx, handle)
		if err != nil {
			return err
		}
		screen.Printf("A rolling restart is stored as generation %d.", change.Generation)
		return waiting.follow(ctx, handle, screen, change.Generation)
	})
}

func (a *app) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause", Short: "Stop making changes; members go on serving"}
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		_, err := handle.Edit(ctx, func(spec *v1alpha1.EtcdClusterSpec) { spec.Paused = new(true) })
		if err == nil {
			screen.Printf("Paused. A step in progress finishes; no other starts by itself, healing included, until `quorate resume`.")
		}
		return err
	})
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Go on making changes after a pause"}
	waiting := addWaitFlags(cmd)
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		change, err := handle.Edit(ctx, func(spec *v1alpha1.EtcdClusterSpec) { spec.Paused = nil })
		switch {
		case err != nil:
			return err
		case change.Changed:
			screen.Printf("Resumed.")
		default:
			screen.Printf("The cluster was not paused. To end a member's drain, use `quorate member resume NAME`.")
		}
		return waiting.follow(ctx, handle, screen, change.Generation)
	})
}
