package cluster

import (
	"fmt"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

const (
	leastSlotBytes = 16 << 20
	// With less, a slot's own process would outweigh its buffers.
	leastDefaultSlotBytes = 32 << 20
)

// Capacity is how much of a machine a node may use. Zeros choose its cores and half its memory.
type Capacity struct {
	Slots int
	// MemoryBytes is shared equally among the slots.
	MemoryBytes int64
}

// Resolve fills in the defaults, and checks the result.
func (c Capacity) Resolve() (Capacity, error) {
	if c.MemoryBytes == 0 {
		total := memory.TotalMemory()
		if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
			total = min(total, limit)
		}
		c.MemoryBytes = int64(total / 2)
	}
	if c.Slots == 0 {
		// GOMAXPROCS respects a container's limit.
		c.Slots = int(max(min(int64(runtime.GOMAXPROCS(0)), c.MemoryBytes/leastDefaultSlotBytes), 1))
	}
	if c.Slots < 0 {
		return c, fmt.Errorf("--slots is %d; want 1 or more", c.Slots)
	}
	if c.MemoryBytes/int64(c.Slots) < leastSlotBytes {
		return c, fmt.Errorf("--memory is %d bytes for %d slots, and each needs %dM; give a size such as 512M, or fewer --slots", c.MemoryBytes, c.Slots, leastSlotBytes>>20)
	}
	return c, nil
}
