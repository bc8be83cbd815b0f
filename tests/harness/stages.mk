# The stages of tools/test, and what each waits for. make runs several at once, so that downloads
# overlap with work. What no test waits for, and what measures no time, runs at a low priority.

SHELL := /bin/bash
unexport MAKEFLAGS MAKELEVEL

stage = tests/harness/timed $@
native := $(shell dpkg --print-architecture)
lists := tools/packages/test $(if $(filter lint,$(MAKECMDGOALS)),tools/packages/lint)
# C runs in the image of C++.
recipes := go python node ruby bash cpp java $(if $(filter extra,$(MAKECMDGOALS)),rust)
images := $(if $(TUCKBOX_TEST_IMAGES),,$(recipes:%=build/images/%.sqsh))
locks := $(shell find tests tools -name node_modules -prune -o -name package-lock.json -print)
modules := $(locks:package-lock.json=node_modules)
sudo := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=$$(IFS=,; echo "$${!TUCKBOX_*}"))

.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: all extra packages programs images unit behaviour kernel login board armhf libc lint

# The VMs first, since each can use only one core.
all: board kernel behaviour login unit libc
extra: all armhf
export TUCKBOX_TEST_EXTRA := $(filter extra,$(MAKECMDGOALS))

packages:
	$(stage) bash -c 'source tools/host.bash && host_install $(lists)'

programs:
	$(stage) make -s -j "$$(nproc)" all test-programs

images: $(images)
build/images/cpp.sqsh build/images/rust.sqsh: $(wildcard rootfs/c/*)
build/images/%.sqsh: $$(wildcard rootfs/base/* rootfs/$$*/*) | programs
	$(stage) tests/harness/make-image $* $@

%/node_modules: %/package-lock.json | packages
	$(stage) npm ci --loglevel error --no-audit --no-fund --ignore-scripts --prefix $*

fetch-image-%: programs
	$(stage) tests/vm/fetch image-$*
fetch-%: packages
	$(stage) tests/vm/fetch $*

unit: packages
	$(stage) nice -n 19 tests/run -j 1 tests/unit tests/fuzz

libc: packages
	$(stage) nice -n 19 tools/check-libc

behaviour: packages programs images $(modules)
	$(stage) $(sudo) tests/run tests/behaviour

kernel: programs images fetch-$(native)
login: programs images fetch-$(native) fetch-login
board: fetch-arm64 fetch-image-arm64
armhf: fetch-armhf fetch-image-armhf
kernel login board armhf:
	$(stage) tests/run --tier $@ tests/behaviour

# Debian 12 has no ruff.
build/ruff:
	command -v ruff >/dev/null || $(stage) micromamba create -qy -p "$$PWD/$@" -c conda-forge --no-deps ruff

lint: packages programs .ci/node_modules build/ruff
	$(stage) bash -c 'nice -n 19 tools/lint | tee "$$TUCKBOX_TEST_LOGS/lint.tap"'
