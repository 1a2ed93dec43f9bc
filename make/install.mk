# Installing, the source archive and the Debian package. See docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/livestack
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
UNITDIR ?= $(PREFIX)/lib/systemd/system
INSTALL ?= install

MANUAL := $(filter-out %.1,$(wildcard docs/*.*))
RELEASE := livestack-$(VERSION)
RELEASED := GNUmakefile README.md setup.cfg .ci .clang-format .clang-tidy .gitignore \
	docs examples make packaging resolve sampler tests ui $(wildcard LICENSE* COPYING*)

PACKAGES_deb = build-essential debhelper
PACKAGES_check += mandoc bash-completion zsh fish systemd

.PHONY: install uninstall dist deb

install: $(BUILD)/livestack
	$(INSTALL) -D -m 755 $< '$(DESTDIR)$(BINDIR)/livestack'
	sed 's|@DOCDIR@|$(DOCDIR)|' docs/livestack.1 | \
		$(INSTALL) -D -m 644 /dev/stdin '$(DESTDIR)$(MANDIR)/man1/livestack.1'
	$(INSTALL) -D -m 644 packaging/completions/livestack.bash '$(DESTDIR)$(BASHDIR)/livestack'
	$(INSTALL) -D -m 644 packaging/completions/livestack.zsh '$(DESTDIR)$(ZSHDIR)/_livestack'
	$(INSTALL) -D -m 644 packaging/completions/livestack.fish \
		'$(DESTDIR)$(FISHDIR)/livestack.fish'
	sed 's|@BINDIR@|$(BINDIR)|' packaging/livestack.service | \
		$(INSTALL) -D -m 644 /dev/stdin '$(DESTDIR)$(UNITDIR)/livestack.service'
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(DOCDIR)' README.md
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(DOCDIR)/docs' $(MANUAL)

uninstall:
	$(RM) '$(DESTDIR)$(BINDIR)/livestack' '$(DESTDIR)$(MANDIR)/man1/livestack.1' \
		'$(DESTDIR)$(BASHDIR)/livestack' '$(DESTDIR)$(ZSHDIR)/_livestack' \
		'$(DESTDIR)$(FISHDIR)/livestack.fish' '$(DESTDIR)$(UNITDIR)/livestack.service' \
		$(foreach page,README.md $(MANUAL),'$(DESTDIR)$(DOCDIR)/$(page)')
	[ ! -d '$(DESTDIR)$(DOCDIR)/docs' ] || \
		rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(DOCDIR)/docs' '$(DESTDIR)$(DOCDIR)'

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/$(RELEASE).tar.gz --transform 's,^,$(RELEASE)/,S' --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=go=u-w --exclude=__pycache__ $(RELEASED)

# From the archive, which shows that it is whole. Our own settings are not meant for that build.
deb: dist | $(AFTER_DEPS)
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -xzf $(BUILD)/$(RELEASE).tar.gz -C $(BUILD)/deb
	env -u BUILD -u MAKEFLAGS -u MAKELEVEL packaging/build-deb.sh $(BUILD)/deb/$(RELEASE) $(VERSION)
	cp $(BUILD)/deb/*.deb $(BUILD)
