// For -buildmode=plugin.
package main

func Stay() {
	<-make(chan int)
}
