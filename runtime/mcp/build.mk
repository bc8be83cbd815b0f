ifdef MINIMAL
LEFT_OUT += $(wildcard runtime/mcp/*.c)
else
$(call program,tuckbox-mcp,runtime/mcp/main.c,mcp api $(CORE_FOLDERS),inih jansson)
$(call objects_of,runtime/mcp/schema.c): runtime/mcp/tools.json
endif
