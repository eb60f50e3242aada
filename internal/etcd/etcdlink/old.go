package etcdlink

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// DialOld returns a link to the client URL of a member that is being adopted.
func DialOld(endpoint string, files pki.Source) (*Link, error) {
	target, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	transport, web := insecure.NewCredentials(), &http.Transport{DisableKeepAlives: true}
	if target.Scheme == "https" {
		config, err := pki.OldTLS(files)
		if err != nil {
			return nil, err
		}
		transport, web.TLSClientConfig = credentials.NewTLS(config), config
	}
	username, _ := files.Read(pki.Username)
	password, _ := files.Read(pki.PasswordFile)
	login := &login{request: &pb.AuthenticateRequest{Name: strings.TrimSpace(string(username)), Password: strings.TrimRight(string(password), "\r\n")}}
	conn, err := grpc.NewClient("passthrough:///"+target.Host,
		grpc.WithTransportCredentials(transport), grpc.WithUnaryInterceptor(login.intercept), grpc.WithNoProxy(), grpc.WithDisableServiceConfig(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second}, MinConnectTimeout: 5 * time.Second}))
	if err != nil {
		return nil, err
	}
	link := over(conn, web, target.Scheme+"://"+target.Host)
	link.old = true
	return link, nil
}

// login adds a token to each call, where there is a password.
type login struct {
	request *pb.AuthenticateRequest
	mu      sync.Mutex
	token   string
}

func (l *login) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if l.request.GetName() == "" {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	l.mu.Lock()
	token := l.token
	l.mu.Unlock()
	if token == "" {
		var answer pb.AuthenticateResponse
		if err := invoke(ctx, pb.Auth_Authenticate_FullMethodName, l.request, &answer, conn); unless(rpctypes.ErrAuthNotEnabled, err) != nil {
			return err
		}
		token = answer.GetToken()
	}
	err := invoke(metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, token), method, request, reply, conn, options...)
	if is(err, rpctypes.ErrInvalidAuthToken) || is(err, rpctypes.ErrAuthOldRevision) {
		token = ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.token = token
	return err
}

// DescribeOld is the report that an old member would give if it had an agent. It has no disk ID. If the
// link could not be made or the member does not answer, it has no member ID either.
func DescribeOld(ctx context.Context, endpoint string, link *Link, err error) member.Report {
	began := time.Now()
	var seen lifecycle.Status
	if err == nil {
		if seen, err = link.Status(ctx); err != nil {
			link.forgetSettings()
		}
	}
	if err != nil {
		return member.Report{State: member.Unreachable, Detail: fmt.Sprintf("%s cannot be used: %s", endpoint, status.Convert(err).Message())}
	}
	report := member.Report{
		State: member.Serving, CheckedAt: began, Redialled: true, Agentless: true, Settings: link.cachedSettings(ctx),
		Process:  member.Process{Running: true, Version: seen.Version},
		Raft:     member.Raft{ClusterID: seen.ClusterID, ID: seen.ID, Leader: seen.Leader, Term: seen.Term, Commit: seen.Commit, Applied: seen.Applied},
		Database: member.Database{DBSize: seen.DBSize, DBSizeInUse: seen.DBSizeInUse, Alarms: seen.Alarms},
	}
	if seen.Learner {
		report.State, report.Detail = member.CatchingUp, "it is a learner"
		return report
	}
	if err = link.Barrier(ctx); err == nil {
		report.Members, err = link.Members(ctx)
	}
	if err != nil {
		report.State, report.Detail = member.Isolated, status.Convert(err).Message()
	}
	self, _ := report.Members.Find(seen.ID)
	report.Name = self.Name
	return report
}
