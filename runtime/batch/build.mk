ifdef MINIMAL
LEFT_OUT += $(wildcard runtime/batch/*.c)
else
$(call program,tuckbox-batch,runtime/batch/main.c,batch api $(CORE_FOLDERS),inih jansson)
endif
