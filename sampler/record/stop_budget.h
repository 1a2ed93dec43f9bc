// Keeps the pauses of a thread to a fixed part of its time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Zero-initialise it.
struct stop_budget {
	int64_t balance, updated_at;
	int64_t last_pause, usual_pause;
	double rate; // The fraction of ticks that are granted, as of the latest.
	double unused; // The fraction of recent grants that found nothing to stop.
	double credit; // Towards the next stop, which takes 1.
	int64_t spared_until, spared_for;
};

/**
 * Whether to stop the thread in this tick. Its pauses get one part in @share of its time, and it
 * is stopped in no more than the fraction @most of the ticks.
 *
 * Ticks are left out evenly. If a slow stop cancelled the very next ones, the function that
 * follows a slow one would be sampled too little.
 */
bool stop_budget_grants(struct stop_budget *budget, int64_t now, int64_t period, int64_t share,
			double most);
void stop_budget_pay(struct stop_budget *budget, int64_t pause);

// A stop may have cut the thread's I/O short. Leave it alone, for longer each time.
void stop_budget_spare(struct stop_budget *budget, int64_t now);
