# This library is loaded into an image's interpreter, so it uses nothing of the host's: no C library,
# and none of the flags that would call for one. Other architectures have no templates.
template_sources := $(wildcard runtime/template/*.c)

ifneq ($(filter x86_64-% aarch64-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += $(BUILD)/tuckbox-template.so
else
LEFT_OUT += $(template_sources)
endif

$(BUILD)/tuckbox-template.so: $(template_sources) $(wildcard runtime/template/*.h) \
		runtime/contract/template.h
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Iruntime $(filter -std=% -W%,$(PROJECT_CFLAGS)) -O2 -U_FORTIFY_SOURCE \
		-ffreestanding -fno-stack-protector -fno-stack-clash-protection -fvisibility=hidden \
		-fPIC -shared -nostdlib -s -Wl,-z,defs,-z,now,-z,noexecstack,-z,norelro \
		-Wl,-z,noseparate-code -o $@ $(template_sources)

# build_stamp() looks at the jail alone.
$(BUILD)/tuckbox-jail: $(filter %.so,$(PROGRAMS))
