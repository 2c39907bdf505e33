// Spins on the main goroutine and on another, then reads the clock, which switches stacks.
package main

import (
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var total int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		total += i
	}
}

//go:noinline
func clocks() {
	for i := 0; i < 10000; i++ {
		time.Now()
	}
}

//go:noinline
func repeat(work func()) {
	for end := cpuTime() + 60*time.Millisecond; cpuTime() < end; {
		work()
	}
}

func main() {
	done := make(chan bool)
	go func() {
		repeat(spin)
		done <- true
	}()
	<-done
	repeat(spin)
	repeat(clocks)
}
