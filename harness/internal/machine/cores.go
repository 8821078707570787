package machine

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A CPU is one hardware thread.
type CPU struct {
	Number int
	Core   string // the same for SMT siblings
	Node   int
}

// AllowedCPUs returns those that this process may use, highest first, which is
// the order in which the generator takes them.
func (r Root) AllowedCPUs() (cpus []CPU, err error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &set); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	for n := 0; len(cpus) < set.Count(); n++ {
		if !set.IsSet(n) {
			continue
		}
		dir := fmt.Sprint("sys/devices/system/cpu/cpu", n)
		cpu := CPU{Number: n, Core: r.Text(dir, "topology/thread_siblings_list")}
		for _, node := range r.glob(dir, "node*") {
			cpu.Node, _ = strconv.Atoi(strings.TrimPrefix(path.Base(node), "node"))
		}
		cpus = append(cpus, cpu)
	}
	slices.Reverse(cpus)
	return cpus, nil
}

// ChooseCPUs picks up to n that are not taken. It prefers whole cores to the
// siblings of busy ones, and then the given NUMA node, if any.
func ChooseCPUs(all []CPU, taken []int, node *int, n int) (chosen []int) {
	busy := func(c CPU) bool { return slices.Contains(taken, c.Number) || slices.Contains(chosen, c.Number) }
	drawback := func(c CPU) (points int) {
		if slices.ContainsFunc(all, func(other CPU) bool { return other.Core == c.Core && busy(other) }) {
			points += 2
		}
		if node != nil && c.Node != *node {
			points++
		}
		return points
	}
	for len(chosen) < n {
		free := slices.DeleteFunc(slices.Clone(all), busy)
		if len(free) == 0 {
			break
		}
		chosen = append(chosen, slices.MinFunc(free, func(a, b CPU) int { return drawback(a) - drawback(b) }).Number)
	}
	return chosen
}

// ParseCPUList reads the kernel's notation, such as "2-5,8". What is not in it gives no CPUs.
func ParseCPUList(list string) (cpus []int) {
	for _, span := range regexp.MustCompile(`(\d+)(?:-(\d+))?`).FindAllStringSubmatch(list, -1) {
		first, _ := strconv.Atoi(span[1])
		last, _ := strconv.Atoi(span[2])
		for cpu := first; cpu <= max(first, last); cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// NAPIThreads returns the IDs of the kernel's threads that poll ports, in any namespace.
func (r Root) NAPIThreads() (threads []int) {
	for _, file := range r.glob("proc/[0-9]*/comm") {
		if strings.HasPrefix(r.Text(file), "napi/") {
			id, _ := strconv.Atoi(path.Base(path.Dir(file)))
			threads = append(threads, id)
		}
	}
	return threads
}
