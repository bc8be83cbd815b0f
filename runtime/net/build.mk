$(call program,tuckbox-net,runtime/net/main.c,net $(SETTINGS_FOLDERS),libmnl libcap libseccomp inih)
