ifdef MINIMAL
LEFT_OUT += $(call sources_in,session snapshot)
else
SESSION_FOLDERS := session snapshot $(CORE_FOLDERS)
STORE_LIBRARIES := inih nettle libzstd hiredis libmariadb
$(call program,tuckbox-session-monitor,runtime/session/monitor_main.c,$(SESSION_FOLDERS),$(STORE_LIBRARIES))
$(call program,tuckbox-session,runtime/session/session_main.c,$(SESSION_FOLDERS),\
	$(STORE_LIBRARIES) libarchive libseccomp libcap)
endif
