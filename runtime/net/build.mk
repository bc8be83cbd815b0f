$(call program,tuckbox-net,runtime/net/main.c,net $(SETTINGS_FOLDERS),libmnl libcap libseccomp inih)
$(call program,tuckbox-ports,runtime/net/ports_main.c,net $(SETTINGS_FOLDERS),libcap libseccomp)
