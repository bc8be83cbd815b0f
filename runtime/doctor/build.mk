$(call program,tuckbox-doctor,runtime/doctor/main.c,doctor seccomp $(CORE_FOLDERS),inih libseccomp)
