$(call program,tuckbox-status,runtime/status/main.c,status $(CORE_FOLDERS),inih)
