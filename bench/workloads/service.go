// An HTTP service on loopback that calls C and makes much garbage, with its own clients.
// Prints the CPU time of its two C functions as JSON.
package main

/*
#include <time.h>
static volatile long sink;
static long now(void) {
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}
static inline __attribute__((always_inline)) long spin(long turns) {
	long start = now();
	while (turns--)
		sink++;
	return now() - start;
}
__attribute__((noipa)) long first(void) { return spin(600000); }
__attribute__((noipa)) long second(void) { return spin(200000); }
*/
import "C"

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

var used [2]int64

func serve(reply http.ResponseWriter, _ *http.Request) {
	atomic.AddInt64(&used[0], int64(C.first()))
	atomic.AddInt64(&used[1], int64(C.second()))
	rows := make([]map[string]string, 300)
	for i := range rows {
		rows[i] = map[string]string{"number": fmt.Sprint(i)}
	}
	json.NewEncoder(reply).Encode(rows)
}

func main() {
	debug.SetGCPercent(10)
	server := httptest.NewServer(http.HandlerFunc(serve))
	var clients sync.WaitGroup
	for i := 0; i < 4; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for end := time.Now().Add(3 * time.Second); time.Now().Before(end); {
				reply, err := server.Client().Get(server.URL)
				if err != nil {
					panic(err)
				}
				io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
			}
		}()
	}
	clients.Wait()
	fmt.Printf("{\"first\": %d, \"second\": %d}\n", used[0], used[1])
}
