# `make` builds, and installs nothing. `make help` lists the rest.

VERSION := 0.3.0

# SANITIZE=address (with undefined behaviour) or SANITIZE=thread builds into its own folder.
SANITIZE ?=
# So does a build for another CPU, such as CROSS_COMPILE=aarch64-linux-gnu-. It first unpacks Debian's
# libraries for that CPU into SYSROOT.
CROSS_COMPILE ?=
TARGET := $(notdir $(CROSS_COMPILE:-=))
BUILD := build$(if $(TARGET),/$(TARGET))$(if $(SANITIZE),/$(SANITIZE))

ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
SYSROOT ?= build/$(TARGET)/sysroot
override CPPFLAGS += --sysroot=$(abspath $(SYSROOT))
override LDFLAGS += --sysroot=$(abspath $(SYSROOT)) -L$(abspath $(SYSROOT))/usr/lib/$(TARGET)
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O3 -g
# Not from the compiler, which `make deps` may be about to install.
HOST_MACHINE := $(shell uname -m)
MACHINE := $(firstword $(subst -, ,$(TARGET)) $(HOST_MACHINE))

PACKAGES := build-essential pkgconf clang bpftool libbpf-dev libelf-dev libjson-c-dev libcsv-dev \
	libarchive-dev zlib1g-dev libcap-dev libfuse3-dev liburing-dev libsqlite3-dev \
	libmicrohttpd-dev libncurses-dev libzstd-dev liblzma-dev libbz2-dev nettle-dev smartmontools fio jq
TEST_PACKAGES := libcriterion-dev clang-format clang-tidy shellcheck e2fsprogs xz-utils zstd zip \
	procps qemu-system-x86 busybox-static cpio kmod mdadm dmsetup nvme-cli btrfs-progs mandoc python3 \
	python3-onnx mypy blktrace chromium fonts-dejavu-core curl tmux debhelper lintian systemd \
	libclang-rt-dev libfaketime postgresql haproxy ceph-common ceph-mon ceph-osd
# For the tarball, the image and the upgrade from the last release.
TEST_PACKAGES += strace podman runc python3-yaml python3-typeshed git
# For the arm64 build and its tests.
TEST_PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-format-truncation
LANGUAGE := -std=c17 -D_GNU_SOURCE -DBLKCAST_VERSION='"$(VERSION)"' -I. -Iclient -isystem build/bpf \
	-isystem /usr/include/fuse3
# No fused or reordered arithmetic but what the kernels ask for, so results do not vary by CPU.
# A char is signed on Arm too.
ARITHMETIC = -ffp-contract=off -fno-math-errno -fno-trapping-math $(if $(filter x86_64,$(MACHINE)),,-fsigned-char)
HARDENING := -fPIC -fno-semantic-interposition -fstack-protector-strong -fstack-clash-protection \
	$(if $(SANITIZE),,-D_FORTIFY_SOURCE=2)
SANITIZER_address := -O2 -fno-var-tracking -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
SANITIZER_fuzz := $(filter-out -fno-var-tracking,$(SANITIZER_address)) -fsanitize=fuzzer-no-link -w
SANITIZER_thread := -Wno-tsan -O2 -fno-var-tracking -fsanitize=thread
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(ARITHMETIC) $(HARDENING) $(CPPFLAGS) $(CFLAGS) \
	$(SANITIZER_$(SANITIZE)) -pthread
LINK = $(COMPILE) -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
# As shared libraries, libarchive and libmicrohttpd load 17 more that blkcast never calls, among them
# ICU, libxml2 and GnuTLS. So they are linked statically, unless SHARED_LIBS=yes.
SHARED_LIBS ?=
LIBS := -lbpf -lelf -ljson-c -lcsv -lsqlite3 -lcap -lncursesw \
	$(if $(SHARED_LIBS),-larchive -lmicrohttpd,-l:libarchive.a -lnettle -llzma -lzstd -lbz2) -lz -lm
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu17 -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -I. \
	-idirafter /usr/include/$(HOST_MACHINE)-linux-gnu

find = $(sort $(shell find $(1) -name '$(2)'))
fill_in = s|@INCLUDEDIR@|$(1)|; s|@LIBDIR@|$(2)|; s|@VERSION@|$(VERSION)|
objects = $(1:%.c=$(BUILD)/%.o)

KERNELS_x86_64 := $(call find,model,*_avx*.c)
KERNELS_aarch64 := $(call find,model,*_neon.c)
CORE := $(filter-out $(KERNELS_x86_64) $(KERNELS_aarch64),$(call find,agent base model,*.c)) \
	$(KERNELS_$(MACHINE)) client/estimate.c client/head.c
COMMAND := $(wildcard tools/*.c tools/report/*.c tools/smart/*.c tools/top/*.c)
EMUSSD := $(wildcard bench/emussd/*.c)
LOADGEN := $(wildcard bench/loadgen/*.c)
# Each folder is one program, build/bench-NAME.
BENCHES := failure forecast incidents nvme peers pipeline slowness stalls
# The simulated disks and loads, which several of them share.
SIM := $(wildcard bench/sim/*.c bench/sim/watcher.c)
INFERENCE := $(wildcard bench/inference/*.c)
BENCH := $(wildcard $(BENCHES:%=bench/%/*.c)) $(INFERENCE) $(SIM)
PYTHON := $(call find,bench packaging,*.py)
CLIENT := $(wildcard client/*.c)
# Programs of one file, which use only the client library.
SMALL := $(wildcard examples/*.c bench/*.c tests/programs/*.c)
NO_TLS := packaging/no_tls.c
PORTABLE := packaging/dist/portable.c
FUZZ := tests/fuzz/parsers.c
TESTS := $(filter-out $(SMALL) $(FUZZ),$(call find,tests,*.c))
SOURCES := $(sort $(CORE) $(COMMAND) $(EMUSSD) $(LOADGEN) $(BENCH) $(CLIENT) $(SMALL) $(FUZZ) $(TESTS) \
	$(NO_TLS) $(PORTABLE))
SCRIPTS := .ci/run bench/run bench/demo packaging/install-packages packaging/sysroot tests/run tests/folder-cycles tests/vm/boot tests/vm/init tests/vm/arm64/run \
	tests/programs/smartctl tests/fuzz/run tests/soak packaging/manual packaging/completion.bash \
	$(addprefix packaging/dist/,install link notices) packaging/container/build-image \
	$(call find,bench tests,*.sh)

flags_of = $(if $(filter %_avx2.c,$(1)),-mavx2 -mfma)$(if $(filter %_avx512.c,$(1)),-mavx512f)

.PHONY: all help deps demo check test test-programs bench-programs default-model fuzz lint format clean $(SOURCES:%=tidy/%)
.DELETE_ON_ERROR:

PROGRAMS := $(addprefix $(BUILD)/,blkcast blkcast-emussd blkcast-loadgen)
SONAME := libblkcast.so.1

# The program prints its own manual, so a cross-build needs the one for this machine.
MANUAL := $(if $(TARGET),build,$(BUILD))/blkcast.8

all: $(PROGRAMS) $(addprefix $(BUILD)/,libblkcast.a libblkcast.so blkcast.pc) $(MANUAL)

help:
	@echo 'make             build the programs and libblkcast, in build/'
	@echo 'sudo make install  copy blkcast, libblkcast and the systemd unit under PREFIX (/usr/local) and DESTDIR'
	@echo 'sudo make uninstall  remove them again'
	@echo 'make dist        build a tarball that needs no library from the host, in DIST_DIR (build/dist)'
	@echo 'make image       build an OCI image from it, in the same folder'
	@echo 'make deb         build the Debian packages, in build/deb/'
	@echo 'sudo make deps   install the Debian packages for building, the demo and the tests'
	@echo 'sudo make demo   watch the agent learn an emulated SSD and explain two stalls'
	@echo 'make check       run the tests that need no root and little time'
	@echo 'sudo make test   run every test; SUITES="unit e2e vm" picks some'
	@echo 'make default-model  retrain the built-in failure models, from SMART_DATA'
	@echo 'make lint        clang-format, clang-tidy, shellcheck, ruff, mypy and include cycles; needs micromamba'
	@echo 'make fuzz        fuzz the parsers, for FUZZ_SECONDS'
	@echo 'make format      reformat the C code'

deps:
	@packaging/install-packages $(PACKAGES) $(if $(filter check test lint,$(MAKECMDGOALS))$(if \
		$(filter demo install dist image,$(MAKECMDGOALS)),,all),$(TEST_PACKAGES))

# In `make -j deps test`, nothing may be compiled before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

build/bpf/probes.bpf.o: bpf/probes.bpf.c $(wildcard bpf/*.h) vmlinux/vmlinux.h | $(AFTER_DEPS)
	@command -v $(CLANG) >/dev/null && command -v $(BPFTOOL) >/dev/null || \
		{ echo 'clang or bpftool is missing: run `sudo make deps`' >&2; exit 1; }
	@pkg-config --atleast-version=1.0 libbpf || \
		{ echo 'building needs libbpf 1.0 or later; on an older host, use the tarball of `make dist`' >&2; exit 1; }
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c $< -o $@.full
	$(BPFTOOL) gen object $@ $@.full

build/bpf/probes.skel.h: build/bpf/probes.bpf.o
	$(BPFTOOL) gen skeleton $< > $@

# They only do arithmetic on what their callers own, and watching each float makes training crawl.
$(call objects,$(wildcard model/nn/kernels_*.c)): SANITIZER_thread :=

# On Arm, GCC would load a tile's weights so early that they no longer fit in the registers.
$(call objects,$(KERNELS_aarch64)): ARITHMETIC += \
	$(if $(findstring clang,$(CC)),,-fno-schedule-insns -fno-inline-functions-called-once)

$(BUILD)/agent/helper/probes.o: build/bpf/probes.skel.h
$(BUILD)/model/failure/blend/model_file.o: $(wildcard model/failure/built_in/*)

$(BUILD)/%.o: %.c Makefile | build/bpf/probes.skel.h
	@mkdir -p $(@D)
	@echo 'CC $@'
	@$(COMPILE) $(call flags_of,$<) -MMD -MP -c $< -o $@

# Debian 12 lacks ONNX Runtime's C library and ruff, so they come from conda-forge, into build/.
ONNXRUNTIME ?= build/conda/onnxruntime-cpp

build/conda/%:
	@command -v micromamba >/dev/null || \
		{ echo '$* comes from conda-forge, and that needs micromamba' >&2; exit 1; }
	micromamba create --quiet --yes --override-channels --channel conda-forge --prefix $(CURDIR)/$@ $* || \
		{ rm -rf $@; exit 1; }

$(BUILD)/bench/inference/runtime.o tidy/bench/inference/runtime.c: | $(ONNXRUNTIME)
$(BUILD)/bench/inference/runtime.o tidy/bench/inference/runtime.c: private LANGUAGE += \
	-isystem $(ONNXRUNTIME)/include/onnxruntime -isystem $(ONNXRUNTIME)/include/onnxruntime/core/session

# See packaging/no_tls.c.
$(BUILD)/microhttpd.o: $(call objects,$(NO_TLS))
	@$(CC) -r -nostdlib $< $(LDFLAGS) -Wl,--whole-archive -l:libmicrohttpd.a -o $@
	@$(OBJCOPY) --wildcard --weaken-symbol='gnutls_*' $@

$(BUILD)/core.a: $(call objects,$(CORE)) $(if $(SHARED_LIBS),,$(BUILD)/microhttpd.o)
$(BUILD)/libblkcast.a: $(call objects,$(CLIENT))

$(BUILD)/core.a $(BUILD)/libblkcast.a:
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/libblkcast.so: $(call objects,$(CLIENT)) client/exports.map
	@echo 'LINK $@'
	@$(COMPILE) -shared -Wl,-z,relro,-z,now,-soname,$(SONAME),--version-script=client/exports.map \
		$(LDFLAGS) $(filter %.o,$^) -o $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

# This one is for using the library where it was built.
$(BUILD)/blkcast.pc: client/blkcast.pc.in Makefile
	@mkdir -p $(@D)
	@sed '$(call fill_in,$(CURDIR)/client,$(CURDIR)/$(BUILD))' $< >$@

$(BUILD)/blkcast: $(call objects,$(COMMAND)) $(BUILD)/core.a
$(BUILD)/blkcast-emussd: $(call objects,$(EMUSSD) tools/options.c) $(BUILD)/core.a
$(BUILD)/blkcast-emussd: LIBS += -lfuse3
$(BUILD)/blkcast-loadgen: $(call objects,$(LOADGEN) tools/options.c) $(BUILD)/core.a $(BUILD)/libblkcast.a
$(BUILD)/blkcast-loadgen: LIBS += -luring
$(BUILD)/bench-failure: $(call objects,$(wildcard bench/failure/*.c) $(addprefix tools/,options.c \
	progress.c smart/learning.c smart/comparison.c)) $(BUILD)/core.a
$(BUILD)/bench-forecast: $(call objects,$(wildcard bench/forecast/*.c) tools/options.c) $(BUILD)/core.a
$(BUILD)/bench-incidents: $(call objects,$(wildcard bench/incidents/*.c) $(SIM) tools/options.c) $(BUILD)/core.a
$(BUILD)/bench-inference: $(call objects,$(INFERENCE)) $(BUILD)/core.a
$(BUILD)/bench-inference: LIBS += -L$(ONNXRUNTIME)/lib -lonnxruntime \
	-Wl,-rpath,$(abspath $(ONNXRUNTIME))/lib,--allow-shlib-undefined
$(BUILD)/bench-nvme: $(call objects,$(wildcard bench/nvme/*.c) bench/sim/models.c bench/sim/nvme.c \
	tools/options.c) $(BUILD)/core.a
$(BUILD)/bench-peers: $(call objects,$(wildcard bench/peers/*.c)) $(BUILD)/core.a
$(BUILD)/bench-slowness: $(call objects,$(wildcard bench/slowness/*.c) $(SIM) tools/options.c) $(BUILD)/core.a
$(BUILD)/bench-stalls: $(call objects,$(wildcard bench/stalls/*.c) tools/options.c) $(BUILD)/core.a
$(BUILD)/bench-stalls: LIBS += -luring
$(BUILD)/bench-pipeline: $(call objects,bench/pipeline/main.c) $(BUILD)/core.a
$(SMALL:%.c=$(BUILD)/%): $(BUILD)/%: $(BUILD)/%.o $(BUILD)/libblkcast.a
$(BUILD)/unit-tests: $(call objects,$(TESTS) $(filter-out %/top.c,$(wildcard tools/top/*.c)) tools/notes.c tools/options.c tools/stall_fold.c \
	$(addprefix bench/emussd/,control.c gc.c timing.c) \
	bench/loadgen/policy.c $(SIM) $(addprefix bench/slowness/,case.c healthy.c kinds.c sick.c) \
	$(addprefix bench/incidents/,kinds.c scene.c truth.c verdict.c) \
	$(addprefix bench/stalls/,judge.c plan.c record.c rival.c truth.c)) \
	$(BUILD)/core.a $(BUILD)/libblkcast.a
# Those of the code that differs between CPUs, to be cross-built.
$(BUILD)/vector-tests: $(call objects,$(addprefix tests/,client/head_test.c model/latency/net/arch_test.c \
	model/nn/kernels_test.c support/support.c)) $(BUILD)/core.a
$(BUILD)/unit-tests $(BUILD)/vector-tests: LIBS += -lcriterion

$(PROGRAMS) $(SMALL:%.c=$(BUILD)/%) $(BENCHES:%=$(BUILD)/bench-%) $(BUILD)/bench-inference \
		$(BUILD)/unit-tests $(BUILD)/vector-tests:
	@echo 'LINK $@'
	@$(LINK) $^ $(LIBS) -o $@

ifdef CROSS_COMPILE
$(SOURCES:%.c=$(BUILD)/%.o): | sysroot

.PHONY: sysroot $(MANUAL)
sysroot: | $(AFTER_DEPS)
	@packaging/sysroot $$(dpkg-architecture --host-type $(TARGET) --query DEB_HOST_ARCH 2>/dev/null) $(SYSROOT) \
		libc6-dev $(filter %-dev,$(PACKAGES)) $(SYSROOT_PACKAGES)

$(MANUAL): | build/bpf/probes.skel.h
	@MAKEFLAGS= $(MAKE) --silent -j$$(nproc) CROSS_COMPILE= $@
else
$(MANUAL): packaging/manual packaging/blkcast.8.in $(BUILD)/blkcast
	@$(if $(SANITIZE),touch $@,$< $(BUILD)/blkcast >$@)
endif

demo: all
	@bench/demo

include packaging/rules.mk

FUZZ_SECONDS ?= 300

build/fuzz/fuzz-parsers: $(call objects,$(FUZZ)) $(BUILD)/core.a
	@$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

fuzz: build/blkcast
	@$(MAKE) --no-print-directory SANITIZE=fuzz CC=$(CLANG) build/fuzz/fuzz-parsers
	tests/fuzz/run $(FUZZ_SECONDS)

# Backblaze's drive stats; see docs/failure-models.md.
SMART_DATA ?= $(addprefix ../shared/data/smart/,six-families-2013-2016.csv.xz st4000dm000-2018-train.csv.xz)

default-model: $(BUILD)/blkcast
	$< smart train $(SMART_DATA) --fleet-ratio 69 -o model/failure/built_in/hdd.safetensors \
		--papers model/failure/built_in

bench-programs: $(patsubst %.c,$(BUILD)/%,$(filter bench/%,$(SMALL))) $(BENCHES:%=$(BUILD)/bench-%)
test-programs: all $(SMALL:%.c=$(BUILD)/%) $(if $(SANITIZE),,bench-programs image) \
	$(if $(filter address,$(SANITIZE)),$(BUILD)/unit-tests)

# $(call build_for_tests,SANITIZER...)
build_for_tests = for sanitizer in '' $(1); do \
	$(MAKE) --silent --no-print-directory -j$$(nproc) SANITIZE=$$sanitizer test-programs || exit; done

check: | $(AFTER_DEPS)
	+@$(call build_for_tests,address)
	@MAKEFLAGS= tests/run quick

# Lint and a test both need ONNX Runtime, and must not fetch it at the same time.
test: | $(AFTER_DEPS) $(if $(filter lint,$(SUITES)),$(ONNXRUNTIME))
	+@$(call build_for_tests,address thread)
	@MAKEFLAGS= tests/run $(SUITES)

FORMATTED = $(call find,agent base bench bpf client examples model packaging tests tools vmlinux,*.[ch])

lint: $(SOURCES:%=tidy/%) | build/conda/ruff
	clang-tidy --quiet bpf/probes.bpf.c -- $(BPF_FLAGS)
	clang-tidy --quiet $(KERNELS_aarch64) -- $(LANGUAGE) --target=aarch64-linux-gnu -fno-caret-diagnostics
	@clang-format --dry-run --Werror $(FORMATTED)
	@tests/folder-cycles $(FORMATTED)
	shellcheck -x $(SCRIPTS)
	@! grep -nE '[^|]\| *(z?grep( -[A-Za-z]+)* -[A-Za-z]*[qm]|head( |$$))' $(SCRIPTS) || \
		{ echo 'these stop reading early, so the writer may die of SIGPIPE: see docs/testing.md'; exit 1; }
	build/conda/ruff/bin/ruff check --quiet $(PYTHON)
	build/conda/ruff/bin/ruff format --quiet --diff $(PYTHON)
	/usr/bin/mypy --no-error-summary $(PYTHON)
	mandoc -T lint -W warning client/libblkcast.3

$(SOURCES:%=tidy/%): tidy/%: build/bpf/probes.skel.h
	@echo 'TIDY $*'
	@clang-tidy --quiet $* -- $(LANGUAGE) $(call flags_of,$*) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=50000

format:
	@clang-format -i $(FORMATTED)

clean:
	rm -rf build

-include $(SOURCES:%.c=$(BUILD)/%.d)
