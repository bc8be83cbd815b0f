# Builds what tests/run runs. A new test file needs no line here.

UNIT_TESTS := $(patsubst %.c,%,$(wildcard tests/unit/*_test.c))
FUZZ_TARGETS := $(patsubst %.c,%,$(wildcard tests/fuzz/*_fuzz.c))
TEST_PROGRAMS := $(patsubst %.c,%,$(wildcard tests/programs/*.c))

# SANITIZE=1 adds ASan and UBSan. SANITIZE=fuzz also adds libFuzzer, and needs CC=clang.
ifdef SANITIZE
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
override CFLAGS := -g1 $(SANITIZERS) $(if $(filter fuzz,$(SANITIZE)),-O1 -fsanitize=fuzzer-no-link)
endif
ifeq ($(SANITIZE),1)
$(PROGRAMS): $(call objects_of,tests/harness/sanitizer_log.c)
$(PROGRAMS): private LDLIBS += $(call objects_of,tests/harness/sanitizer_log.c)
endif
ifeq ($(SANITIZE),fuzz)
FUZZ_DRIVER := -fsanitize=fuzzer
# clang 14 calls a variable unused if only its cleanup function uses it.
PROJECT_CFLAGS += -Wno-unused-variable
else
FUZZ_DRIVER := $(call objects_of,tests/fuzz/replay.c)
endif

# cmocka hands every test a state, which most do not need.
$(BUILD)/obj/tests/%.o $(BUILD)/tests/programs/%: PROJECT_CFLAGS += -Wno-unused-parameter -Wno-error

.PHONY: test-programs unit-tests print-cppflags print-objects
test-programs: $(addprefix $(BUILD)/,$(TEST_PROGRAMS))
unit-tests: $(addprefix $(BUILD)/,$(UNIT_TESTS) $(FUZZ_TARGETS))

print-cppflags:
	$(info $(PROJECT_CPPFLAGS) $(LIBRARY_CPPFLAGS) -std=gnu17)

print-objects: $(call objects_of,$(SOURCES))
	@echo $^

# A test links the folders that it includes, those that they include, and so on.
folders_in = $(filter $(FOLDERS),$(shell sed -n 's|^.include "\([a-z]*\)/.*|\1|p' $(1)))
folders_with = $(sort $(1) $(call folders_in,/dev/null \
	$(wildcard $(1:%=runtime/%/*.[ch]) $(1:%=runtime/%/*/*.[ch]))))
closure = $(if $(filter-out $(1),$(2)),$(call closure,$(2),$(call folders_with,$(2))),$(1))
archives_for = $(call archives_of,$(call closure,,$(sort base $(call folders_in,$(1)))))

define link_test
@mkdir -p $(@D)
$(CC) $(CFLAGS) $(PROJECT_LDFLAGS) $(LDFLAGS) -o $@ $< $(1) -Wl,--start-group \
	$(filter %.a,$^) -Wl,--end-group $(call libraries_of,$(sort $(LIBRARIES))) -lm $(LDLIBS)
endef

.SECONDEXPANSION:
.SECONDARY: $(patsubst %,$(BUILD)/obj/%.o,$(UNIT_TESTS) $(FUZZ_TARGETS) tests/fuzz/replay)

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $$(call archives_for,tests/unit/$$*.c)
	$(call link_test,-lcmocka)

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(filter %.o,$(FUZZ_DRIVER)) \
		$$(call archives_for,tests/fuzz/$$*.c)
	$(call link_test,$(FUZZ_DRIVER))

# Static, so that they run in any image.
$(BUILD)/tests/programs/%: tests/programs/%.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) -O1 -static -s -pthread -o $@ $<
