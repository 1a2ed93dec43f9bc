#include "resolve/runtime/go/variables.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/go/goroutine.h"

// The linker sorts variables by size, so a program's huge arrays come after all that we seek.
#define MAX_SEARCH_BYTES (UINT64_C(16) << 20)
#define CHUNK_BYTES UINT64_C(32768)
#define HEAD_BYTES 24

// Word indexes in the runtime's module data. The end of each part follows its start.
enum {
	MODULE_DATA = 26,
	MODULE_BSS = 28,
	MODULE_BSS_WITHOUT_POINTERS = 30,
	MODULE_TYPES_1_18 = 35,
	MODULE_TYPES_1_20 = 37
};

static uint64_t module_word(struct go_program *program, unsigned index)
{
	struct memory *memory = &program->runtime.memory;
	return memory_word(memory, program->table.module_data.v + memory->module->bias +
					   (uint64_t)index * memory->arch->word_size);
}

uint64_t go_find_types(struct go_program *program)
{
	return module_word(program,
			   program->table.since_1_20 ? MODULE_TYPES_1_20 : MODULE_TYPES_1_18);
}

static uint64_t search(struct go_program *program, unsigned part, go_variable_test *test)
{
	struct memory *memory = &program->runtime.memory;
	uint64_t start = module_word(program, part);
	uint64_t size = MIN(module_word(program, part + 1) - start, MAX_SEARCH_BYTES);
	SCOPED(free_pointer) uint8_t *chunk = xmalloc(CHUNK_BYTES + HEAD_BYTES);
	for (uint64_t done = 0; done < size; done += CHUNK_BYTES) {
		uint64_t length = MIN(size - done, CHUNK_BYTES + HEAD_BYTES);
		if (!memory_read(memory, start + done, chunk, length))
			break;
		for (uint64_t at = 0; at + HEAD_BYTES <= length; at += memory->arch->word_size) {
			if (test(program, start + done + at, chunk + at))
				return start + done + at;
		}
	}
	return 0;
}

static uint64_t head_word(const struct go_program *program, const uint8_t *head, size_t index)
{
	const struct arch *arch = program->runtime.memory.arch;
	return load_uint(head + index * arch->word_size, arch->word_size, arch->big_endian);
}

// It is the only slice of goroutines that is a variable of its own. Its last entry may be too new
// to be there.
static bool is_allgs(struct go_program *program, uint64_t address, const uint8_t *head)
{
	(void)address;
	struct memory *memory = &program->runtime.memory;
	uint64_t array = head_word(program, head, 0);
	uint64_t length = head_word(program, head, 1);
	uint64_t capacity = head_word(program, head, 2);
	if (!array || length > capacity || capacity > GO_MAX_GOROUTINES)
		return false;
	for (uint64_t i = length; i && i + 2 > length; i--) {
		if (go_is_goroutine(program,
				    memory_word(memory, array + (i - 1) * memory->arch->word_size)))
			return true;
	}
	return false;
}

uint64_t go_find_allgs(struct go_program *program)
{
	return search(program, MODULE_BSS, is_allgs);
}

// Releases number the reasons differently, but each starts with an empty one and then this.
static bool is_first_wait_reason(struct go_program *program, uint64_t address, const uint8_t *head)
{
	(void)address;
	static const char first[] = "GC assist marking";
	char text[sizeof(first)] = "";
	return head_word(program, head, 1) == strlen(first) &&
	       memory_read(&program->runtime.memory, head_word(program, head, 0), text,
			   strlen(first)) &&
	       strcmp(text, first) == 0;
}

uint64_t go_find_wait_reasons(struct go_program *program)
{
	uint64_t first = search(program, MODULE_DATA, is_first_wait_reason);
	return first ? first - UINT64_C(2) * program->runtime.memory.arch->word_size : 0;
}

uint64_t go_find_numbers(struct go_program *program, go_variable_test *test)
{
	return search(program, MODULE_BSS_WITHOUT_POINTERS, test);
}
