ifdef MINIMAL
LEFT_OUT += $(addprefix runtime/image/,archive.c container.c layer.c oci.c saved.c)
$(call program,tuckbox-image,runtime/image/main.c,image $(SETTINGS_FOLDERS),inih squashfuse)
else
LEFT_OUT += runtime/image/archive_minimal.c
$(call program,tuckbox-image,runtime/image/main.c,image $(SETTINGS_FOLDERS),\
	inih squashfuse libarchive jansson)
endif
