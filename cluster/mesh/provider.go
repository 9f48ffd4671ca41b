package mesh

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	protocluster "github.com/asynkron/protoactor-go/cluster"
)

// A Member is one start of one node.
type Member struct{ Incarnation, Address string }

// A provider is Proto.Actor's ClusterProvider, fed through SetMembers. The library bans an
// id for good once it has left, so a member that comes back after a lapse gets a fresh one.
type provider struct {
	started chan error
	members map[Member]string // their ids
	joins   int
}

func (p *provider) StartMember(*protocluster.Cluster) error {
	p.started <- nil
	return nil
}

func (*provider) StartClient(*protocluster.Cluster) error {
	return errors.New("clients reach a node over a link")
}

func (*provider) Shutdown(bool) error { return nil }

func (p *provider) topology(members []Member) (topology protocluster.Members) {
	ids := map[Member]string{}
	for _, member := range members {
		if ids[member] = p.members[member]; ids[member] == "" {
			p.joins++
			ids[member] = fmt.Sprint(member.Incarnation, "#", p.joins)
		}
		_, port, _ := net.SplitHostPort(member.Address)
		number, _ := strconv.Atoi(port)
		// The library joins host and port with a plain colon, so an IPv6 host keeps its brackets.
		host := member.Address[:max(len(member.Address)-len(port)-1, 0)]
		topology = append(topology, &protocluster.Member{Id: ids[member], Host: host, Port: int32(number)})
	}
	p.members = ids
	return topology
}
