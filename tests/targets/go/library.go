// For -buildmode=c-shared: a call that stays in Go.
package main

import "C"

import "syscall"

//export stay
func stay() {
	syscall.Write(1, []byte("ready\n"))
	syscall.Read(0, make([]byte, 1))
}

func main() {}
