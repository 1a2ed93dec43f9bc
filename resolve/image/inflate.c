#include "resolve/image/inflate.h"

#include <pthread.h>

#include "resolve/base/containers.h"
#include "resolve/base/strings.h"
#include "resolve/image/sections.h"

#define WORTH_A_THREAD (64 << 10) // Compressed bytes.

// Variables' locations, macros, and indexes by name.
static const char *const unneeded[] = { ".debug_loc",	".debug_loclists", ".debug_macinfo",
					".debug_macro", ".debug_pubnames", ".debug_pubtypes" };

// Together, these take about as long as .debug_info.
static const char *const others[] = { ".debug_line",   ".debug_str",	  ".debug_abbrev",
				      ".debug_ranges", ".debug_rnglists", ".debug_line_str",
				      ".debug_aranges" };

// libelf reads a section's data on first use, so that is done here, by the handle's own thread.
static Elf_Scn *find_compressed(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = section_find(elf, name, header);
	return section && gelf_getchdr(section, &(GElf_Chdr){ 0 }) ? section : NULL;
}

// elf_compress() changes nothing but its section. What it fails on, libdw will try and report.
static void *inflate_each(void *sections)
{
	for (Elf_Scn **section = sections; *section; section++)
		elf_compress(*section, 0, 0);
	return NULL;
}

void inflate_dwarf(Elf *elf, bool with_variables)
{
	GElf_Shdr header;
	Elf_Scn *info = find_compressed(elf, ".debug_info", &header);
	if (!info || header.sh_size < WORTH_A_THREAD)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(unneeded); i++) {
		Elf_Scn *section = section_find(elf, unneeded[i], &header);
		header.sh_type = SHT_NOBITS;
		if (section && !(with_variables && string_starts_with(unneeded[i], ".debug_loc")))
			gelf_update_shdr(section, &header);
	}
	Elf_Scn *sections[ARRAY_SIZE(others) + 1] = { 0 };
	for (size_t i = 0, count = 0; i < ARRAY_SIZE(others); i++) {
		sections[count] = find_compressed(elf, others[i], &header);
		count += sections[count] != NULL;
	}
	pthread_t helper;
	if (pthread_create(&helper, NULL, inflate_each, sections) != 0)
		return;
	elf_compress(info, 0, 0);
	pthread_join(helper, NULL);
}
