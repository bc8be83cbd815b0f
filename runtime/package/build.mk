ifdef MINIMAL
LEFT_OUT += $(wildcard runtime/package/*.c)
else
$(call program,tuckbox-package,runtime/package/main.c,package image squash net $(CORE_FOLDERS),\
	inih jansson libcap libcurl libseccomp libxml-2.0 nettle)
endif
