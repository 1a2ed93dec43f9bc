// Prints its stack in both of glibc's forms, from the handler of a trap.
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

void on_trap(int number);
void trap(void);

void on_trap(int number)
{
	void *frames[16];
	int count = backtrace(frames, 16); // In on_trap.
	backtrace_symbols_fd(frames, count, 1);
	char **lines = backtrace_symbols(frames, count);
	for (int i = 0; i < count; i++)
		puts(lines[i]);
	exit(number != SIGILL);
}

// It is interrupted at its first byte, and its caller's call is that one's last instruction.
__attribute__((noinline)) void trap(void)
{
	__builtin_trap(); // In trap.
}

int main(void)
{
	signal(SIGILL, on_trap);
	trap(); // In main.
}
