/*
 * Estimates how much of a thread's short sleeps its longer sleeps get.
 *
 * On the thread's CPU, our timer ends a sleep that is within its timer slack. Peeks so miss the
 * same time of every sleep, which is more of a short one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stack;

#define SKEWED_SLEEPS 4

// Of one thread. Zero-initialise it.
struct sleep_skew {
	struct skewed_sleep {
		uintptr_t stack; // Only to tell them apart. It may have been freed.
		float peeks;
		float lengths, length_sum; // Of those that were measured.
	} sleeps[SKEWED_SLEEPS];
	unsigned peeks;
};

// A peek has found a sleep in @stack. Returns what stands for the sleeps there.
struct skewed_sleep *sleep_skew_peek(struct sleep_skew *skew, const struct stack *stack);

void skewed_sleep_measure(struct skewed_sleep *sleep, int64_t length);

// Whether the thread sleeps in more than one stack.
bool sleep_skew_is_possible(const struct sleep_skew *skew);

// The most of the sleeps' time that one stack lacks, if the fraction @shared is on our CPU.
double sleep_skew_share(const struct sleep_skew *skew, double shared);
