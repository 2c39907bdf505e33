// Goroutines whose stacks grow and move inside the probed function, and which change threads there.
package main

import (
	"fmt"
	"sync"
	"time"
)

//go:noinline
func grow(depth int) byte {
	var room [512]byte
	if depth == 0 {
		return 1
	}
	room[depth%len(room)] = grow(depth - 1)
	return room[depth%len(room)]
}

//go:noinline
func handle(number int) byte {
	var room [20000]byte
	room[number] = grow(200)
	time.Sleep(5 * time.Millisecond)
	return room[number]
}

func main() {
	var group sync.WaitGroup
	for number := 0; number < 40; number++ {
		group.Add(1)
		go func(number int) {
			defer group.Done()
			for i := 0; i < 5; i++ {
				handle(number)
			}
		}(number)
	}
	group.Wait()
	fmt.Println("done")
}
