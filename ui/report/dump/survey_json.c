#include "ui/report/dump/survey_json.h"

#include "resolve/base/containers.h"
#include "ui/report/json.h"

const char *survey_result_word(unsigned result)
{
	static const char *const words[SURVEY_RESULTS] = { [SURVEY_REFUSED] = "refused",
							   [SURVEY_KERNEL] = "kernel thread",
							   [SURVEY_FAILED] = "failed" };
	return words[result];
}

static json_t *unread_json(const struct surveyed *process)
{
	json_t *object = json_object();
	json_put_number(object, "pid", process->pid);
	json_put_text(object, "name", process->name.text);
	json_put_text(object, "container", process->container.text);
	json_put_text(object, "why", survey_result_word(process->result));
	json_put_text(object, "reason", process->reason);
	if (process->uninterruptible)
		json_object_set_new(object, "uninterruptible", json_array());
	vec_each(thread, process->uninterruptible) {
		json_t *entry = json_object();
		json_put_number(entry, "tid", thread->tid);
		json_put_text(entry, "name", thread->name.text);
		json_put_text(entry, "wchan", thread->wchan.text);
		json_array_append_new(json_object_get(object, "uninterruptible"), entry);
	}
	return object;
}

json_t *survey_to_json(const struct survey *survey)
{
	json_t *object = json_object();
	json_t *unread = json_array();
	json_put_text(object, "cgroup", survey->cgroup);
	vec_each(process, survey->processes) {
		if (process->result)
			json_array_append_new(unread, unread_json(process));
	}
	json_object_set_new(object, "unread", unread);
	return object;
}
