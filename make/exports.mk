# The flame graph's page, and the programs that read each export in the tests.

PAGE_FILES := $(wildcard ui/report/profile/flamegraph/*)
$(BUILD)/obj/ui/report/profile/page.o: $(PAGE_FILES)

# Some builds of Node.js bring their own npm, and conflict with Debian's.
BROWSER_PACKAGES := chromium chromium-driver python3-selenium fonts-dejavu-core \
	$(if $(shell command -v npm),,npm)
PACKAGES_check += golang-go $(BROWSER_PACKAGES)
PACKAGES_bench += python3-pytest $(BROWSER_PACKAGES)
PACKAGES_lint += node-typescript

SPEEDSCOPE_VERSION := 1.25.0
SPEEDSCOPE_SHA256 := 2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03
# The sanitized builds inherit this, and so share the download.
SPEEDSCOPE_DIR := $(or $(SPEEDSCOPE_DIR),$(abspath $(BUILD))/speedscope)
export SPEEDSCOPE_DIR
SPEEDSCOPE_PACKAGE := $(SPEEDSCOPE_DIR)/speedscope-$(SPEEDSCOPE_VERSION).tgz

.PHONY: speedscope lint-page

check bench: speedscope
bench: $(BUILD)/tests/tools/made_up_profile
speedscope: $(SPEEDSCOPE_PACKAGE)

# Only the package's page is unpacked: nothing is installed, and none of its scripts runs.
$(SPEEDSCOPE_PACKAGE): | $(AFTER_DEPS)
	@mkdir -p $(@D)
	cd $(@D) && npm pack --loglevel=error --no-update-notifier speedscope@$(SPEEDSCOPE_VERSION) >/dev/null
	echo '$(SPEEDSCOPE_SHA256)  $@' | sha256sum --check --quiet
	tar -xzf $@ -C $(@D) --no-same-owner --strip-components=3 package/dist/release

lint: lint-page
lint-page: | $(AFTER_DEPS)
	tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals --noUnusedParameters \
		--noImplicitReturns --target es2021 --typeRoots $(BUILD)/no-types \
		$(filter %.js,$(PAGE_FILES))
