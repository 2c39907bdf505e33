// Spends its time across one of Go's switches of stacks, which its argument names.
package main

// void c_spin(void);
// void c_calls_back(void);
import "C"

import (
	"math/rand"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func intoC() {
	C.c_spin()
}

//export calledBack
func calledBack() {
	intoC()
}

//go:noinline
func backAndForth() {
	C.c_calls_back()
}

//go:noinline
func onSystemStack() {
	var addresses [16]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, addresses[:])
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func growStack() {
	done := make(chan int)
	go func() { done <- descend(2000) }()
	<-done
}

//go:noinline
func takeSignals() {
	process, thread := os.Getpid(), syscall.Gettid()
	for i := 0; i < 100; i++ {
		syscall.Tgkill(process, thread, syscall.SIGUSR1)
		descend(rand.Intn(64)) // so that no clock keeps step with it
	}
}

//go:noinline
func sleep() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 200e6}, nil)
	os.Exit(0)
}

var bytes byte

//go:noinline
func largeFrame() {
	var frame [100000]byte
	for i := range frame {
		frame[i] += bytes + byte(i)
	}
	bytes = frame[bytes]
}

func main() {
	runtime.LockOSThread()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	work := map[string]func(){"cgo": intoC, "callback": backAndForth, "systemstack": onSystemStack,
		"morestack": growStack, "signal": takeSignals, "large": largeFrame, "sleep": sleep}[os.Args[1]]
	budget := 300 * time.Millisecond
	if os.Args[1] == "signal" {
		budget *= 6 // the kernel takes nearly all of it
	}
	for cpuTime() < budget {
		work()
	}
}
