# `make` builds build/livestack. docs/install.md and docs/development.md list the other goals.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
# Debian's own, since that is the one for which `make deps` installs pytest.
PYTHON ?= /usr/bin/python3
# CCACHE=ccache caches the objects of every build, whichever compiler it uses.
CCACHE ?=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean demo

include make/deps.mk

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wwrite-strings -Wundef -Wvla -Wpointer-arith
# Zydis decodes x86 code that has no CFI. Build with ZYDIS=no to do without.
ZYDIS ?= yes
DEFINES := -D_GNU_SOURCE -DLIVESTACK_VERSION='"$(VERSION)"' $(if $(filter yes,$(ZYDIS)),-DHAVE_ZYDIS)
SOURCE_FLAGS = -std=gnu11 -pthread -iquote . $(DEFINES) $(CPPFLAGS)
# libunwind and Zydis are loaded on first use, unless LDLIBS links them, as a static build must.
# libiberty comes first, since newer archives of elfutils have an xmalloc() of their own.
LIBRARIES := -liberty -ldw -lelf -lncursesw -ltinfo -ljansson -lz -lm
override LDLIBS := $(LIBRARIES) $(LDLIBS)
SOURCE_FLAGS += $(if $(filter -lunwind-ptrace,$(LDLIBS)),-DLIBRARIES_LINKED)

SOURCES := $(sort $(shell find resolve sampler ui -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY_OBJECTS := $(filter-out %/ui/main.o,$(OBJECTS))
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

all: $(BUILD)/livestack $(EXAMPLES)

$(BUILD)/livestack: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LDLIBS)

$(BUILD)/obj/%.o: %.c GNUmakefile | $(BUILD)/headers-found
	@mkdir -p $(@D)
	$(CCACHE) $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Without frame pointers and sanitizers, like the programs that people run.
$(BUILD)/examples/%: examples/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(filter -Werror,$(CFLAGS)) -O2 -g -pthread -o $@ $<

demo: all
	$(BUILD)/livestack -- $(BUILD)/examples/shop

clean:
	rm -rf $(BUILD)

include $(filter-out make/deps.mk,$(sort $(wildcard make/*.mk)))
-include $(OBJECTS:.o=.d)
