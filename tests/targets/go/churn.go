// Goroutines that keep changing between two chains of calls. The frames of both have the same
// sizes, so a stack that is read while it changes can be walked, and has functions of both.
package main

import (
	"runtime"
	"strings"
	"syscall"
)

var churners []func()

//go:noinline
func left1(leaf func()) { left2(leaf) }

//go:noinline
func left2(leaf func()) { left3(leaf) }

//go:noinline
func left3(leaf func()) { leaf() }

//go:noinline
func right1(leaf func()) { right2(leaf) }

//go:noinline
func right2(leaf func()) { right3(leaf) }

//go:noinline
func right3(leaf func()) { leaf() }

func alternate(leaf func()) {
	for {
		left1(leaf)
		right1(leaf)
	}
}

//go:noinline
func grow(depth int) {
	if depth > 0 {
		grow(depth - 1)
	}
	for i := 0; i < 100; i++ {
		sink++
	}
}

// Each takes the place and the stack of an earlier one. An odd ID goes left.
func brief(done chan int) {
	header := make([]byte, 40)
	id := strings.Fields(string(header[:runtime.Stack(header, false)]))[1]
	if id[len(id)-1]%2 == 1 {
		left1(func() { grow(300) })
	} else {
		right1(func() { grow(300) })
	}
	done <- 0
}

func churn() {
	ball := make(chan int)
	go alternate(func() { ball <- 0 })
	go alternate(func() { <-ball })
	go alternate(runtime.Gosched)
	go alternate(func() { syscall.Close(-1) })
	go func() {
		for done := make(chan int); ; <-done {
			go brief(done)
		}
	}()
	for _, churner := range churners {
		go churner()
	}
}
