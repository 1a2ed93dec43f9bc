// Exports what marks an interpreter, and is none.
#include <stdio.h>
#include <unistd.h>

#ifdef VERSION
const unsigned long Py_Version = VERSION;
// NOLINTNEXTLINE(bugprone-reserved-identifier): it is Python's name.
char _PyRuntime[4096];
#endif

#ifndef EXPORT
#define EXPORT exported
#endif

void EXPORT(void)
{
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	return pause() + 1;
}
