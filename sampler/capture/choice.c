#include "sampler/capture/choice.h"

unsigned capture_allowed_stops(enum sampler_choice sampler, enum capture_purpose purpose)
{
	if (purpose == FOR_CRASH || (sampler == SAMPLER_PTRACE && purpose == FOR_DUMP))
		return ~0U;
	if (sampler == SAMPLER_PERF)
		return 0;
	unsigned unnoticed = ALLOW_RUNNING | ALLOW(EFFECT_NONE);
	// A timeout that every sample restarted would never fire, so a recording leaves those
	// alone.
	return sampler == SAMPLER_AUTO ? unnoticed
				       : unnoticed | ALLOW(EFFECT_REPAIRED) | ALLOW(EFFECT_VISIBLE);
}

enum capture_method capture_choose(struct capture_facts facts)
{
	unsigned state = facts.running ? ALLOW_RUNNING : ALLOW(facts.effect);
	bool may_stop = !facts.stop_failed && (facts.running || !facts.uninterruptible) &&
			capture_allowed_stops(facts.sampler, facts.purpose) & state;
	bool prefers_stop = facts.sampler == SAMPLER_PTRACE || facts.purpose == FOR_CRASH;
	if (may_stop && (prefers_stop || facts.needs_stop))
		return CAPTURE_PTRACE;
	if (facts.needs_stop || (facts.running && prefers_stop))
		return CAPTURE_NONE;
	return facts.running ? CAPTURE_PERF : CAPTURE_PEEK;
}

enum capture_method capture_choose_for(struct capture_facts facts, const struct arch *arch,
				       const struct task *task, const struct task_syscall *call)
{
	facts.running = call->running;
	facts.effect = EFFECT_NONE;
	facts.stop_failed |= !arch && !call->running;
	// Finding the effect may take a reading of /proc, which most peeks can do without.
	if (!call->running && capture_choose(facts) == CAPTURE_PTRACE)
		facts.effect = restart_effect(arch, task, call);
	return capture_choose(facts);
}
