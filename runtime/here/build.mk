$(call program,tuckbox-here,runtime/here/main.c,here cli $(CORE_FOLDERS),inih)
