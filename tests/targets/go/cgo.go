// Goroutines that are blocked in C, and in Go that C has called.
package main

/*
#include <unistd.h>

void calledBack(void);

static inline void stay(void)
{
	for (;;)
		pause();
}

static inline void call_back(void)
{
	calledBack();
}
*/
import "C"

//export calledBack
func calledBack() { <-never }

func init() {
	extras = append(extras, func() { C.stay() }, func() { C.call_back() })
}
