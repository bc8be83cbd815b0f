ifdef MINIMAL
LEFT_OUT += $(call sources_in,docker)
else
DOCKER_FOLDERS := docker image squash $(CORE_FOLDERS)
$(call program,tuckbox-docker,runtime/docker/cli/main.c,$(DOCKER_FOLDERS),inih jansson libcap)
$(call program,tuckbox-docker-monitor,runtime/docker/monitor/main.c,$(DOCKER_FOLDERS),\
	inih jansson libcap)
$(call program,tuckbox-docker-cp,runtime/docker/cli/cp_main.c,$(DOCKER_FOLDERS),inih jansson \
	libarchive libseccomp libcap)
BUILDER_LIBRARIES := inih jansson libarchive libseccomp libcap libzstd nettle squashfuse
$(call program,tuckbox-docker-build,runtime/docker/build/main.c,$(DOCKER_FOLDERS),\
	$(BUILDER_LIBRARIES))
$(call program,tuckbox-docker-serve,runtime/docker/api/main.c,$(DOCKER_FOLDERS),\
	$(BUILDER_LIBRARIES))
endif
