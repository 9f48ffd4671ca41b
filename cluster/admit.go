package cluster

import (
	"slices"
	"strings"
)

// Admit reports whether another node may send a message of a type to an actor here.
func Admit(actorID, messageType string) bool {
	var allowed []string
	switch session, isSession := strings.CutPrefix(actorID, SessionPrefix); {
	case actorID == JobTrackerID:
		allowed = []string{"troupe.Heartbeat", "troupe.DescribeCluster", "troupe.FollowJob", "troupe.ListJobs", "troupe.ListAttempts"}
	case actorID == TaskTrackerID:
		allowed = []string{"troupe.Orders", "troupe.Prompt"}
	case isSession && !strings.Contains(session, "/"):
		allowed = []string{"troupe.ClusterInfo", "troupe.JobStatus", "troupe.JobList", "troupe.AttemptList", "troupe.Refusal"}
	}
	return slices.Contains(allowed, messageType)
}
