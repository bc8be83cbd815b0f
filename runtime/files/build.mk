LEFT_OUT += $(if $(MINIMAL),$(wildcard runtime/files/tar_*.c))
