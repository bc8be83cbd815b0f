$(call program,tuckbox-keeper,runtime/keeper/main.c,keeper sandbox seccomp $(SETTINGS_FOLDERS),libseccomp)

# build_stamp() looks at the jail alone.
$(BUILD)/tuckbox-jail: $(BUILD)/tuckbox-keeper
