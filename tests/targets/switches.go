// switches HOW: has Go's runtime switch between a goroutine's stack and the system stack.
package main

/*
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

extern void calledBack(int);

static volatile int calls;

__attribute__((noinline)) static void innermost(void)
{
	calls += write(1, "ready\n", 6);
	while (pause())
		;
}

__attribute__((noinline)) static void call_back(int depth)
{
	calledBack(depth);
	calls++;
}

__attribute__((noinline)) static void *on_c_thread(void *unused)
{
	call_back(0);
	calls++;
	return unused;
}

static void start_c_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, on_c_thread, NULL);
}

// So that a fault leaves a core of that very moment.
static void die_of_faults(void)
{
	signal(SIGSEGV, SIG_DFL);
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

var crash bool

//export calledBack
func calledBack(depth C.int) {
	if depth > 0 {
		grow(200) // The goroutine's stack moves while C is waiting for it.
		C.call_back(depth - 1)
	} else if crash {
		page, _ := syscall.Mmap(-1, 0, 4096, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		trace(unsafe.Slice((*uintptr)(unsafe.Pointer(&page[0])), 8))
	} else {
		C.innermost()
	}
}

//go:noinline
func trace(room []uintptr) { runtime.Callers(0, room) }

//go:noinline
func grow(depth int) int {
	var room [32]int
	if depth > 0 {
		room[depth%32] = grow(depth - 1)
	}
	return room[0]
}

//go:noinline
func readClock() { time.Now() }

// These goroutines share one thread, and each has the runtime do other work for it.

//go:noinline
func tracer() {
	var room [8]uintptr
	for {
		trace(room[:])
	}
}

//go:noinline
func grower(done chan bool) {
	grow(300)
	done <- true
}

//go:noinline
func timer() {
	for {
		readClock()
	}
}

func busy() {
	runtime.GOMAXPROCS(1)
	go tracer()
	go timer()
	os.Stdout.WriteString("ready\n")
	for done := make(chan bool); ; <-done {
		go grower(done)
	}
}

func main() {
	switch os.Args[1] {
	case "crash":
		crash = true
		C.die_of_faults()
		C.call_back(1)
	case "callbacks":
		C.call_back(1)
	case "thread":
		C.start_c_thread()
		time.Sleep(time.Hour)
	case "busy":
		busy()
	}
}
