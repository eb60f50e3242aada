package etcdproc

import "os"

// Of two flags with one name, etcd takes the last.
func Args(l Launch) ([]string, error) {
	args, err := ArgsOriginal(l)
	switch bug := os.Getenv("PLANT"); {
	case bug == "a restarted member goes it alone" && l.Grant == nil:
		args = append(args, "--force-new-cluster=true")
	case bug == "a newcomer founds a cluster" && l.Grant != nil && l.Grant.Learner != 0:
		args = append(args, "--initial-cluster-state=new", "--initial-cluster="+string(l.Config.Name)+"="+l.Config.Address.PeerURL())
	}
	return args, err
}
