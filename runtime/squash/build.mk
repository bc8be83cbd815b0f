$(call program,tuckbox-squash,runtime/squash/main.c,squash files base,squashfuse fuse3 libseccomp libcap)
