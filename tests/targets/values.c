// Holds variables of known values while it crashes, blocks or spins: values crash|read|epoll|spin
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "target.h"

// Keeps a variable alive up to here, wherever the compiler likes.
#define KEEP(variable) __asm__ volatile("" : : "g"(variable) : "memory")

enum colour {
	RED = -1,
	GREEN,
	BLUE = 200
};

struct record {
	int id;
	unsigned small : 3;
	int negative : 7;
	const char *label;
	char code[4];
	struct {
		int hidden;
	} inner;
};

struct pair {
	long first, second;
};

static volatile int one = 1; // So that the compiler knows no value.
static int *volatile nowhere;
static volatile bool go_on = true;

DISTINCT static int halt(const char *how, int depth)
{
	volatile int steady = 77 * one;
	struct epoll_event event;
	char byte;
	if (how[0] == 'c')
		*nowhere = depth;
	announce_ready();
	if (how[0] == 'r' && read(STDIN_FILENO, &byte, 1) < 0)
		exit(1);
	if (how[0] == 'e' && epoll_wait(epoll_create1(0), &event, 1, 3600 * 1000) < 0)
		exit(1);
	while (go_on)
		;
	KEEP(how);
	return steady + depth;
}

// Optimised, it forgets @passed. Only its caller's record of the call can tell.
DISTINCT static int forgetful(const char *how, int passed)
{
	return halt(how, passed + 1) + 1;
}

DISTINCT static int jumped_to(const char *how, int changed)
{
	return forgetful(how, 5) + 1 + (changed & 0);
}

// Optimised, it leaves no frame, and its caller's record is not about its callee.
DISTINCT static int jumper(const char *how, int original)
{
	return jumped_to(how, original + 1000);
}

DISTINCT static int jumped_to_twice(const char *how, int ambiguous)
{
	return jumper(how, 8) + 1 + (ambiguous & 0);
}

DISTINCT static int by_detour(const char *how)
{
	return jumped_to_twice(how, 2);
}

// Nothing shows which of its tail calls it took.
DISTINCT static int fork_in_the_road(const char *how)
{
	return one ? by_detour(how) : jumped_to_twice(how, 1);
}

static inline __attribute__((always_inline)) int inlined(const char *how, int scale)
{
	int doubled = scale * 2 * one; // clang 19 describes a plain doubling wrongly.
	int result = fork_in_the_road(how);
	KEEP(doubled);
	KEEP(scale);
	return result;
}

DISTINCT static int blocks(const char *how, int shadowed)
{
	int result = 0;
	for (int round = 3 * one; round < 9; round++) {
		int sibling = round + 1;
		KEEP(sibling);
		if (go_on) {
			long nested = -40L * round;
			result += inlined(how, shadowed + round);
			KEEP(nested);
		} else {
			int elsewhere = one;
			KEEP(elsewhere);
		}
	}
	KEEP(shadowed);
	return result;
}

DISTINCT static int scalars(const char *how, short negative, enum colour colour, bool flag)
{
	static const int constant = 12;
	unsigned large = 4000000000U * (unsigned)one;
	char letter = (char)('a' * one);
	struct pair split = { 10L * one, 20L * one };
	int result = blocks(how, 4 * one);
	KEEP(negative);
	KEEP(colour);
	KEEP(flag);
	KEEP(large);
	KEEP(letter);
	KEEP(split.first);
	KEEP(split.second);
	KEEP(&constant);
	return result;
}

DISTINCT static int compounds(const char *how, const char *secret)
{
	volatile double ratio = 0.1 * one;
	volatile float single = 2.5F * (float)one;
	volatile int64_t wide = -5000000000 * one;
	struct record record = { 7, 5, -9, "a label", "abc", { 1 } };
	int numbers[20] = { 1, -2, 3 };
	char hostile[] = "\033[2J\"\n\xff";
	char *heap = strdup(secret);
	char *endless = memset(calloc(1, 1000), 'x', 999);
	const char *wild = (const char *)(nowhere + 2);
	KEEP(heap);
	KEEP(endless);
	KEEP(&record);
	KEEP(&numbers[0]);
	KEEP(&hostile[0]);
	int result = scalars(how, (short)(-3 * one), one ? RED : BLUE, one);
	int later = result + one;
	KEEP(later);
	KEEP(wild);
	free(heap);
	free(endless);
	KEEP(heap);
	KEEP(endless);
	return (int)(ratio + single) + (int)wide;
}

int main(int argc, char **argv)
{
	int result = compounds(argv[1], argc > 2 ? argv[2] : "on the heap");
	NO_TAIL_CALL();
	return result;
}
