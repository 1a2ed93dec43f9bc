// Exports what marks V8, and is none.
#include <stdio.h>
#include <unistd.h>

#ifndef MAJOR
#define MAJOR 0
#define MINOR 0
#endif

const int v8dbg_SmiTag;
const int major __asm__("_ZN2v88internal7Version6major_E") = MAJOR;
const int minor __asm__("_ZN2v88internal7Version6minor_E") = MINOR;

int main(void)
{
	puts("ready");
	fflush(stdout);
	return pause() + 1;
}
