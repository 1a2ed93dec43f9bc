// Leaves goroutines in many kinds of wait, unless it has an argument. Each line of input is a
// command:
//
//	stacks FILE  save what runtime.Stack says
//	leak N       leak N more
//	collect      collect garbage
//	spin         start one that computes
//	crash        dereference nil
//	churn        start some that keep changing
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var never = make(chan int)
var extras []func() // From the other files that it is built with.
var sink int

func receive() {
	<-never // Leaks.
}

func inlined() { receive() }

func leaked(int) { inlined() }

func leak(count int) {
	for i := 0; i < count; i++ {
		go leaked(i) // Starts a leak.
	}
}

type account struct{ sync.Mutex }

func (from *account) pay(to *account, both *sync.WaitGroup) {
	from.Lock()
	both.Done()
	both.Wait()
	to.Lock() // Deadlocks.
}

func recurse(depth int) int {
	if depth == 0 {
		select {}
	}
	return recurse(depth-1) + 1
}

//go:noinline
func generic[T any](values chan T) T { return <-values }

func faultAndStay(pointer *int) {
	defer func() { <-never }()
	sink = *pointer
}

func readForever() {
	var ends [2]int
	syscall.Pipe(ends[:])
	syscall.Read(ends[0], make([]byte, 1))
}

func pose() {
	var a, b account
	var both, unfinished sync.WaitGroup
	both.Add(2)
	unfinished.Add(1)
	go a.pay(&b, &both)
	go b.pay(&a, &both)
	go unfinished.Wait()
	go recurse(40)
	go generic(make(chan string))
	go faultAndStay(nil)
	go readForever()
	go time.Sleep(time.Hour)
	go func() { make(chan int) <- 1 }()
	go func() {
		select {
		case <-never:
		case <-time.After(time.Hour):
		}
	}()
	go func() {
		condition := sync.NewCond(new(sync.Mutex))
		condition.L.Lock()
		condition.Wait()
	}()
	go func() {
		near, far, _ := os.Pipe()
		near.Read(make([]byte, 1))
		far.Close()
	}()
	go func() {
		var lock sync.RWMutex
		lock.RLock()
		runtime.LockOSThread()
		lock.Lock()
	}()
	for _, extra := range extras {
		go extra()
	}
}

//go:noinline
func spin() {
	for i := 0; i >= 0; i++ {
		sink += i
	}
}

func work() { spin() }

func allStacks() string {
	buffer := make([]byte, 1<<20)
	return string(buffer[:runtime.Stack(buffer, true)])
}

// Wait until nothing has changed between two looks, and all others are blocked.
func settle() {
	for before, now := "", allStacks(); ; before, now = now, allStacks() {
		_, others, _ := strings.Cut(now, "\n\n")
		if !strings.Contains(others, "[runn") && strings.HasSuffix(before, others) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func main() {
	debug.SetGCPercent(-1)
	if len(os.Args) == 1 {
		pose()
		leak(500)
		settle()
	}
	fmt.Println("ready", runtime.Version())
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("done") {
		command, argument, _ := strings.Cut(input.Text(), " ")
		switch command {
		case "stacks":
			os.WriteFile(argument, []byte(allStacks()), 0o644)
		case "leak":
			count, _ := strconv.Atoi(argument)
			leak(count)
			runtime.Gosched()
		case "collect":
			runtime.GC()
		case "spin":
			go work()
		case "churn":
			churn()
		case "crash":
			*(*int)(nil) = 0 // Crashes.
		}
	}
}
