ifdef MINIMAL
PROJECT_CPPFLAGS += -DTUCKBOX_MINIMAL
LEFT_OUT += $(addprefix runtime/image/archive/,archive.c container.c derive.c repack.c layer.c \
	oci.c save.c saved.c squashfs_tar.c squashfs_writer.c)
$(call program,tuckbox-image,runtime/image/main.c,image squash $(CORE_FOLDERS),inih squashfuse)
else
LEFT_OUT += runtime/image/archive/minimal.c
$(call program,tuckbox-image,runtime/image/main.c,image squash $(CORE_FOLDERS),\
	inih squashfuse jansson nettle libarchive libzstd libseccomp libcap)
endif
