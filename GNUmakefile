# Builds every program into $(BUILD), where it runs without being installed.
#
# Each folder under runtime/ becomes one archive, with the folders in it. So a program links only
# the files, and needs only the libraries, that it calls. A folder's build.mk declares its programs:
#
#     $(call program,NAME,MAIN_SOURCE,FOLDERS,PKG_CONFIG_NAMES)

VERSION := 0.1.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2

# The width of time_t is left to the toolchain, since libfuse and libarchive are handed it.
PROJECT_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iruntime \
	-Iruntime/base/compat -include runtime/base/compat/compat.h \
	-DTUCKBOX_VERSION='"$(VERSION)"'
PROJECT_CFLAGS := -std=gnu17 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -fPIE -fstack-protector-strong -fstack-clash-protection \
	-ffunction-sections -fdata-sections $(if $(WERROR),-Werror)
PROJECT_LDFLAGS := -pie -Wl,-z,relro,-z,now,--as-needed,--gc-sections

# glibc before 2.34 has libraries of their own for these. musl gives a thread the stack size that
# the program names, or else only 128 KB.
PROJECT_LDLIBS := -lpthread -lresolv
PROJECT_LDFLAGS += -Wl,-z,stack-size=8388608

# MINIMAL=1 leaves out the programs that need more than the five core libraries, and the
# tables that only a debugger reads.
PROJECT_CFLAGS += $(if $(MINIMAL),-fno-asynchronous-unwind-tables -fno-unwind-tables)

# What reads the owner's settings and images, and with that what every front end links.
SETTINGS_FOLDERS := catalog settings contract base
CORE_FOLDERS := engine sandbox files $(SETTINGS_FOLDERS)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all check-libraries clean

objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
archives_of = $(patsubst %,$(BUILD)/obj/%.a,$(1))
sources_in = $(wildcard $(1:%=runtime/%/*.c) $(1:%=runtime/%/*/*.c))
libraries_of = $(if $(1),$(shell $(PKG_CONFIG) --libs $(1)))

define program_rule
PROGRAMS += $(BUILD)/$(1)
MAINS += $(2)
LIBRARIES += $(4)
$(BUILD)/$(1): $(call objects_of,$(2)) $(call archives_of,$(3))
	$$(CC) $$(CFLAGS) $$(PROJECT_LDFLAGS) $$(LDFLAGS) -o $$@ $$< \
		-Wl,--start-group $$(filter %.a,$$^) -Wl,--end-group $$(call libraries_of,$(4)) \
		$$(PROJECT_LDLIBS) $$(LDLIBS)
endef
program = $(eval $(call program_rule,$(1),$(2),$(3),$(4)))

include $(wildcard runtime/*/build.mk)

# A build.mk lists in LEFT_OUT the sources that a minimal build cannot compile.
SOURCES := $(filter-out $(LEFT_OUT),$(call sources_in,*))
FOLDERS := $(sort $(foreach source,$(SOURCES),$(word 2,$(subst /, ,$(source)))))
LIBRARY_CPPFLAGS := $(patsubst -I%,-isystem %,\
	$(if $(strip $(LIBRARIES)),$(shell $(PKG_CONFIG) --cflags $(sort $(LIBRARIES)))))

# An archive depends on its folders too, so that it loses the object of a source that is removed.
$(foreach folder,$(FOLDERS),$(eval $(call archives_of,$(folder)): \
	$(sort $(dir $(call sources_in,$(folder)))) \
	$(call objects_of,$(filter-out $(MAINS),$(filter runtime/$(folder)/%,$(SOURCES))))))

all: $(PROGRAMS) $(BUILD)/policy $(BUILD)/rootfs

# The programs find their data, and each other, in the folder that they run from.
$(BUILD)/policy $(BUILD)/rootfs:
	@mkdir -p $(@D)
	ln -sfnr $(@F) $@

$(BUILD)/obj/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(LIBRARY_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) \
		-MMD -MP -c -o $@ $<

# Succeeds if the compiler and every library are installed.
check-libraries:
	@command -v $(firstword $(CC)) >/dev/null && $(PKG_CONFIG) --print-errors --exists $(sort $(LIBRARIES))

clean:
	rm -rf $(BUILD)

include $(wildcard tools/*.mk tests/*/build.mk)
-include $(wildcard $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
