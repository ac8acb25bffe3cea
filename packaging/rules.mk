# Installing, and the three ways to ship: Debian packages, a portable tarball and an OCI image.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system
DEB_DIR ?= build/deb
DIST_DIR ?= build/dist

# MODE:SOURCE:DESTINATION. In a source named *.in, the words between @ signs are filled in.
INSTALLED = \
	755:$(BUILD)/blkcast:$(PREFIX)/bin/blkcast \
	644:client/blkcast.h:$(PREFIX)/include/blkcast.h \
	644:$(BUILD)/libblkcast.a:$(LIBDIR)/libblkcast.a \
	644:$(BUILD)/$(SONAME):$(LIBDIR)/$(SONAME) \
	link:$(SONAME):$(LIBDIR)/libblkcast.so \
	644:client/blkcast.pc.in:$(LIBDIR)/pkgconfig/blkcast.pc \
	644:packaging/blkcast.service.in:$(UNITDIR)/blkcast.service \
	644:packaging/blkcast.sysusers:$(PREFIX)/lib/sysusers.d/blkcast.conf \
	644:client/libblkcast.3:$(PREFIX)/share/man/man3/libblkcast.3 \
	644:$(MANUAL):$(PREFIX)/share/man/man8/blkcast.8 \
	644:packaging/completion.bash:$(PREFIX)/share/bash-completion/completions/blkcast \
	755:packaging/prometheus_history.py:$(PREFIX)/share/blkcast/prometheus-history \
	$(foreach file,$(SHARED_FILES),644:$(file):$(PREFIX)/share/blkcast/$(notdir $(file)))
SHARED_FILES := packaging/alerts.yml packaging/grafana-dashboard.json packaging/container/daemonset.yaml \
	$(wildcard model/failure/built_in/*.safetensors)

.PHONY: install uninstall deb dist image

# $(call install_file,MODE SOURCE DESTINATION,ROOT)
define install_file
@$(if $(filter link,$(firstword $(1))),ln -sf,install -D -m $(firstword $(1))) $(word 2,$(1)) "$(2)$(lastword $(1))"
$(if $(filter %.in,$(word 2,$(1))),@sed -i '$(call fill_in,$(PREFIX)/include,$(LIBDIR)); s|@PREFIX@|$(PREFIX)|' "$(2)$(lastword $(1))")

endef

install: all
	$(foreach entry,$(INSTALLED),$(call install_file,$(subst :, ,$(entry)),$(DESTDIR)))
	$(if $(DESTDIR),,-ldconfig)
	@echo 'installed under $(DESTDIR)$(PREFIX)'

# The state directory and the account stay.
uninstall:
	@rm -fv $(foreach entry,$(INSTALLED),"$(DESTDIR)$(lastword $(subst :, ,$(entry)))")
	@! test -d "$(DESTDIR)$(PREFIX)/share/blkcast" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(PREFIX)/share/blkcast"
	$(if $(DESTDIR),,-ldconfig)

# From a copy, since the build writes beside its source. It has the objects, and only links again.
deb: all
	rm -rf $(DEB_DIR)/source && mkdir -p $(DEB_DIR)/source
	tar --create --format=posix --exclude=./build --exclude-vcs . build/bpf \
		$(call objects,$(sort $(CORE) $(COMMAND) $(CLIENT) $(EMUSSD) $(LOADGEN))) | \
		tar --extract --directory $(DEB_DIR)/source
	cd $(DEB_DIR)/source && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	rm -rf $(DEB_DIR)/source

DIST_NAME := blkcast-$(VERSION)-$(MACHINE)
DIST_TREE := $(BUILD)/portable/$(DIST_NAME)
ARCHIVE_TIME := $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct 2>/dev/null),0)

# All of blkcast's own code as one object, which the tarball carries so that it can be linked again.
$(BUILD)/portable/blkcast.o: $(call objects,$(COMMAND) $(CORE) $(PORTABLE) $(NO_TLS))
	@mkdir -p $(@D)
	@$(CC) -r -nostdlib -Wl,--strip-debug $^ -o $@

$(BUILD)/portable/blkcast: packaging/dist/link $(BUILD)/portable/blkcast.o
	@echo 'LINK $@'
	@CC='$(CC)' OBJCOPY='$(OBJCOPY)' $^ $@ $(LDFLAGS) -Wl,--trace >$@.inputs

# As the tarball's `install` finds them.
$(DIST_TREE): override PREFIX := /usr/local
$(DIST_TREE): override LIBDIR := /usr/local/lib
$(DIST_TREE): override UNITDIR := /usr/local/lib/systemd/system

.PHONY: $(DIST_TREE)
$(DIST_TREE): $(BUILD)/portable/blkcast $(BUILD)/libblkcast.a $(BUILD)/libblkcast.so $(MANUAL)
	@rm -rf $@ $@.root
	$(foreach entry,$(filter-out %/bin/blkcast,$(INSTALLED)),$(call install_file,$(subst :, ,$(entry)),$@.root))
	@mv $@.root/usr/local $@ && rm -r $@.root
	@install -D -m 755 -t $@/bin $<
	@$(OBJCOPY) --strip-debug $@/lib/libblkcast.a && $(OBJCOPY) --strip-debug $@/lib/$(SONAME)
	@install -m 755 -t $@ packaging/dist/install
	@install -D -m 755 -t $@/relink packaging/dist/link
	@install -m 644 -t $@/relink $(BUILD)/portable/blkcast.o
	@mkdir -p $@/share/doc/blkcast
	@cp -r README.md CHANGELOG.md LICENSE docs $@/share/doc/blkcast
	@cp -rL /lib/terminfo $@/share/blkcast
	@{ grep '\.a$$' $<.inputs; echo /lib/terminfo/v/vt100; } | packaging/dist/notices $@/share/doc/blkcast/bundled $(SYSROOT)

dist: $(DIST_TREE)
	@mkdir -p "$(DIST_DIR)"
	tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX \
		--mtime=@$(ARCHIVE_TIME) --file "$(DIST_DIR)/$(DIST_NAME).tar.gz" --directory $(<D) $(DIST_NAME)

image: dist
	$(if $(CROSS_COMPILE),$(error the image takes smartctl from this machine, so it cannot be cross-built))
	SOURCE_DATE_EPOCH=$(ARCHIVE_TIME) packaging/container/build-image "$(DIST_DIR)/$(DIST_NAME).tar.gz" \
		$(VERSION) "$(DIST_DIR)/blkcast-image-$(VERSION)-$(MACHINE).tar"
