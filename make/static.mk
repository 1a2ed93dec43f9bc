# One file that needs no library and no terminfo database. See docs/install.md.

PACKAGES_static = liblzma-dev libbz2-dev libzstd-dev ncurses-base ncurses-bin \
	debian-archive-keyring dpkg-dev

TERMINALS := xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100 vt220 \
	rxvt-unicode rxvt-unicode-256color

# Debian has no libZydis.a, so `make deps static` builds one.
ZYDIS_ARCHIVE := $(BUILD)/zydis/libZydis.a
STATIC_ZYDIS = $(if $(and $(filter yes,$(ZYDIS)),$(realpath $(ZYDIS_ARCHIVE) \
	$(shell $(CC) -print-file-name=libZydis.a))),yes,no)
STATIC_BUILD = $(BUILD)/static/zydis-$(STATIC_ZYDIS)

.PHONY: static

static: | $(AFTER_DEPS) $(and $(AFTER_DEPS),$(filter yes,$(ZYDIS)),$(ZYDIS_ARCHIVE))
	$(if $(filter yes-no,$(ZYDIS)-$(STATIC_ZYDIS)),\
		@echo "Leaving Zydis out: there is no libZydis.a; 'make deps static' builds one." >&2)
	$(MAKE) BUILD=$(STATIC_BUILD) ZYDIS=$(STATIC_ZYDIS) STATIC=yes \
		ZYDIS_ARCHIVE=$(ZYDIS_ARCHIVE) $(STATIC_BUILD)/standalone
	install -m 755 $(STATIC_BUILD)/standalone $(BUILD)/livestack-static

# Should that fail, as it does on other systems than Debian, we do without.
$(ZYDIS_ARCHIVE): | $(AFTER_DEPS)
	-CC='$(CC)' packaging/build-zydis.sh $(@D)

ifeq ($(STATIC),yes)
DEFINES += -DLIVESTACK_STATIC
# What is otherwise loaded on first use, and what libelf and libdw unpack with.
override LDLIBS += -lunwind-ptrace -lunwind-generic -lunwind $(if $(filter yes,$(ZYDIS)),-lZydis) \
	-llzma -lbz2 -lzstd

$(BUILD)/terminals.c: packaging/static/describe-terminals.sh make/static.mk
	@mkdir -p $(@D)
	$< $(TERMINALS) >$@

# glibc warns of each function that would load a library at run time, so warnings are fatal.
$(BUILD)/standalone: $(OBJECTS) $(BUILD)/obj/packaging/static/standalone.o $(BUILD)/terminals.c
	$(CC) $(CFLAGS) $(LDFLAGS) -static -pthread -o $@ $^ -L$(dir $(ZYDIS_ARCHIVE)) \
		-Wl,--wrap=getenv,--wrap=dlopen,--wrap=getpwuid_r \
		-Wl,--fatal-warnings,--strip-debug,-Map=$@.map \
		-Wl,--start-group $(LDLIBS) -Wl,--end-group
endif
