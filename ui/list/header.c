#include "ui/list/header.h"

#include <stdarg.h>

#include "resolve/base/scoped.h"

#define NOTABLE_SHARE 0.1

static void draw_fact(struct pen *pen, bool is_notable, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

// Whole, or not at all.
static void draw_fact(struct pen *pen, bool is_notable, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_pointer) char *text = xvasprintf(format, arguments);
	va_end(arguments);
	if (pen_measure(text) > pen_room(pen))
		return;
	pen_print(pen_in(pen, is_notable ? STYLE_WARNING : STYLE_PLAIN), "%s", text);
	pen_cell(pen, 2, "");
}

static void draw_counts(const struct list_model *model, struct pen pen)
{
	struct pen right = pen;
	SCOPED(free_pointer)
	char *state = model->paused
			      ? xstrdup("PAUSED")
			      : xasprintf("every %g s", (double)model->interval / (double)SECOND);
	right.column = MAX(pen.end - pen_measure(state), 0);
	pen.end = right.column - 1;
	pen_print(pen_in(&right, model->paused ? STYLE_WARNING : STYLE_FAINT), "%s", state);
	struct process_activity all = { 0 };
	vec_each(process, model->listing.processes) {
		all.threads += process->activity.threads;
		all.running += process->activity.running;
		all.uninterruptible += process->activity.uninterruptible;
	}
	size_t count = arrlenu(model->listing.processes);
	pen_print(pen_in(&pen, STYLE_KEY), "livestack  ");
	draw_fact(&pen, false, "%zu process%s", count, count == 1 ? "" : "es");
	draw_fact(&pen, false, "%u thread%s", all.threads, all.threads == 1 ? "" : "s");
	draw_fact(&pen, all.running > model->listing.load.cpus, "%u running", all.running);
	draw_fact(&pen, all.uninterruptible, "%u in D", all.uninterruptible);
	draw_fact(&pen, false, "%.0f forks/s", model->listing.load.forks);
}

static void draw_cpus(const struct machine_load *load, struct pen pen)
{
	draw_fact(&pen, false, "%u CPU%s", load->cpus, load->cpus == 1 ? "" : "s");
	draw_fact(&pen, false, "%.0f%% user", 100 * load->user);
	draw_fact(&pen, false, "%.0f%% system", 100 * load->system);
	draw_fact(&pen, load->io_wait >= NOTABLE_SHARE, "%.0f%% iowait", 100 * load->io_wait);
	draw_fact(&pen, load->stolen >= NOTABLE_SHARE, "%.0f%% steal", 100 * load->stolen);
	if (load->averages[0] >= 0)
		draw_fact(&pen, false, "load %.2f %.2f %.2f", load->averages[0], load->averages[1],
			  load->averages[2]);
}

static void draw_memory(const struct list_model *model, struct pen pen)
{
	const struct machine_load *load = &model->listing.load;
	draw_fact(&pen, false, "memory %s of %s", figure_of_bytes(load->memory_used).text,
		  figure_of_bytes(load->memory).text);
	if (load->swap_used)
		draw_fact(&pen, false, "swap %s", figure_of_bytes(load->swap_used).text);
	if (load->cpu_pressure >= 0)
		draw_fact(&pen,
			  MAX(load->cpu_pressure, MAX(load->io_pressure, load->memory_pressure)) >=
				  100 * NOTABLE_SHARE,
			  "pressure: cpu %.0f%% io %.0f%% memory %.0f%%", load->cpu_pressure,
			  load->io_pressure, load->memory_pressure);
	if (model->own_load > 0)
		draw_fact(&pen, false, "own cpu %.1f%%", 100 * model->own_load);
}

void list_header_draw(const struct list_model *model, struct area area)
{
	draw_counts(model, pen_at(area, 0, STYLE_PLAIN));
	draw_cpus(&model->listing.load, pen_at(area, 1, STYLE_PLAIN));
	draw_memory(model, pen_at(area, 2, STYLE_PLAIN));
}
