// For Go 1.23 and later, which switches to an iterator without its scheduler.
package main

import "iter"

func init() {
	extras = append(extras, func() {
		next, _ := iter.Pull(func(func(int) bool) { <-never })
		next()
	})
	churners = append(churners, func() {
		next, _ := iter.Pull(func(yield func(int) bool) { alternate(func() { yield(0) }) })
		alternate(func() { next() })
	})
}
