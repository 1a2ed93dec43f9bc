// For Go 1.27 and later: a goroutine in a plugin, and leaks that the runtime has found.
package main

import (
	"io"
	"plugin"
	"runtime/pprof"
	"strings"
)

func init() {
	extras = append(extras, func() {
		library, _ := plugin.Open("./plugin.so")
		stay, _ := library.Lookup("Stay")
		go stay.(func())()
		for strings.Count(allStacks(), "sync.Mutex.Lock (leaked)") < 2 {
			pprof.Lookup("goroutineleak").WriteTo(io.Discard, 0)
		}
	})
}
