# `make` builds, and installs nothing. `make help` lists the rest.

VERSION := 0.1.0

# SANITIZE=address (with undefined behaviour) or SANITIZE=thread builds into its own folder.
SANITIZE ?=
BUILD := build$(if $(SANITIZE),/$(SANITIZE))

CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O3 -g
# Not from the compiler, which `make deps` may be about to install.
MACHINE := $(shell uname -m)

PACKAGES := build-essential pkgconf clang bpftool libbpf-dev libelf-dev libjson-c-dev libcsv-dev \
	libarchive-dev zlib1g-dev libcap-dev libfuse3-dev fio jq
TEST_PACKAGES := libcriterion-dev clang-format clang-tidy shellcheck e2fsprogs xz-utils zstd zip \
	procps qemu-system-x86 busybox-static cpio kmod mdadm dmsetup nvme-cli btrfs-progs fdisk

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-format-truncation
LANGUAGE := -std=c17 -D_GNU_SOURCE -DBLKCAST_VERSION='"$(VERSION)"' -I. -isystem build/bpf \
	-isystem /usr/include/fuse3
# No fused or reordered arithmetic but what the kernels ask for, so results do not vary by CPU.
ARITHMETIC := -ffp-contract=off -fno-math-errno -fno-trapping-math
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(SANITIZE),,-D_FORTIFY_SOURCE=2)
SANITIZER_address := -O2 -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
SANITIZER_thread := -O2 -fsanitize=thread
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(ARITHMETIC) $(HARDENING) $(CPPFLAGS) $(CFLAGS) \
	$(SANITIZER_$(SANITIZE)) -pthread
LINK = $(COMPILE) -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LIBS := -lbpf -lelf -ljson-c -lcsv -larchive -lz -lcap -lm
BPF_FLAGS := -target bpf -std=gnu17 -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -I. \
	-idirafter /usr/include/$(MACHINE)-linux-gnu

find = $(sort $(shell find $(1) -name '$(2)'))
objects = $(1:%.c=$(BUILD)/%.o)

X86_ONLY := model/nn/kernels_avx2.c model/nn/kernels_avx512.c
CORE := $(filter-out $(if $(filter x86_64%,$(MACHINE)),,$(X86_ONLY)), \
	$(call find,agent diag file model units,*.c))
COMMAND := $(wildcard tools/*.c)
EMUSSD := $(wildcard tools/emussd/*.c)
TESTS := $(call find,tests,*.c)
SOURCES := $(CORE) $(COMMAND) $(EMUSSD) $(TESTS)
SCRIPTS := .ci/run tools/demo $(wildcard tests/run tests/vm/boot tests/vm/init) $(call find,tests,*.sh)

model/nn/kernels_avx2.c_FLAGS := -mavx2 -mfma
model/nn/kernels_avx512.c_FLAGS := -mavx512f

.PHONY: all help deps demo test test-programs lint format clean $(SOURCES:%=tidy/%)
.DELETE_ON_ERROR:

all: $(BUILD)/blkcast $(BUILD)/blkcast-emussd

help:
	@echo 'make             build build/blkcast and build/blkcast-emussd'
	@echo 'sudo make deps   install the Debian packages for building, the demo and the tests'
	@echo 'sudo make demo   watch the agent learn an emulated SSD'
	@echo 'sudo make test   run every test; SUITES="unit e2e vm" picks some'
	@echo 'make lint        clang-format, clang-tidy and shellcheck'
	@echo 'make format      reformat the C code'

deps:
	@tools/install-packages $(PACKAGES) $(if $(filter test lint,$(MAKECMDGOALS))$(if \
		$(filter demo,$(MAKECMDGOALS)),,all),$(TEST_PACKAGES))

# In `make -j deps test`, nothing may be compiled before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

build/bpf/probes.bpf.o: bpf/probes.bpf.c bpf/event.h vmlinux/vmlinux.h | $(AFTER_DEPS)
	@command -v $(CLANG) >/dev/null && command -v $(BPFTOOL) >/dev/null || \
		{ echo 'clang or bpftool is missing: run `sudo make deps`' >&2; exit 1; }
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c $< -o $@.full
	$(BPFTOOL) gen object $@ $@.full

build/bpf/probes.skel.h: build/bpf/probes.bpf.o
	$(BPFTOOL) gen skeleton $< > $@

$(BUILD)/agent/helper/probes.o: build/bpf/probes.skel.h

$(BUILD)/%.o: %.c Makefile | build/bpf/probes.skel.h
	@mkdir -p $(@D)
	@echo 'CC $@'
	@$(COMPILE) $($<_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/core.a: $(call objects,$(CORE))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/blkcast: $(call objects,$(COMMAND)) $(BUILD)/core.a
$(BUILD)/blkcast-emussd: $(call objects,$(EMUSSD) tools/options.c) $(BUILD)/core.a
$(BUILD)/blkcast-emussd: LIBS += -lfuse3
$(BUILD)/unit-tests: $(call objects,$(TESTS) tools/emussd/gc.c) $(BUILD)/core.a
$(BUILD)/unit-tests: LIBS += -lcriterion

$(BUILD)/blkcast $(BUILD)/blkcast-emussd $(BUILD)/unit-tests:
	@echo 'LINK $@'
	@$(LINK) $^ $(LIBS) -o $@

demo: all
	@tools/demo

test-programs: all $(BUILD)/unit-tests

test: | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory -j$$(nproc) all
	@$(MAKE) --no-print-directory -j$$(nproc) SANITIZE=address test-programs
	@$(MAKE) --no-print-directory -j$$(nproc) SANITIZE=thread all
	@tests/run $(SUITES)

FORMATTED = $(call find,agent bpf diag file model tests tools units vmlinux,*.[ch])

lint: $(SOURCES:%=tidy/%)
	clang-tidy --quiet bpf/probes.bpf.c -- $(BPF_FLAGS)
	@clang-format --dry-run --Werror $(FORMATTED)
	shellcheck -x $(SCRIPTS) tools/install-packages

$(SOURCES:%=tidy/%): tidy/%: build/bpf/probes.skel.h
	@echo 'TIDY $*'
	@clang-tidy --quiet $* -- $(LANGUAGE) $($*_FLAGS) -fno-caret-diagnostics

format:
	@clang-format -i $(FORMATTED)

clean:
	rm -rf build

-include $(SOURCES:%.c=$(BUILD)/%.d)
