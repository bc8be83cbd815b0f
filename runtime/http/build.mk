ifdef MINIMAL
LEFT_OUT += $(wildcard runtime/http/*.c)
else
$(call program,tuckbox-serve,runtime/http/main.c,http api net $(CORE_FOLDERS),inih jansson libmicrohttpd libmnl)
$(call objects_of,runtime/http/endpoints.c): runtime/http/openapi.json
endif
