# For tools/static: compiles what tuckbox calls of each library in sources/ into libraries.a, and
# puts their headers in include/. The target is always Linux with musl, so the answers of each
# library's configure script are written here. Of the compressors, only the decoders are built.

CFLAGS := -Os -w -fPIE -fstack-protector-strong -ffunction-sections -fdata-sections \
	-fno-asynchronous-unwind-tables -fno-unwind-tables -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-isystem include

# $(call library,DIRECTORY,FILES,FLAGS)
define library_rule
objects += $(2:%=sources/$(1)/%.o)
$(2:%=sources/$(1)/%.o): CFLAGS += $(3)
endef
library = $(eval $(call library_rule,$(1),$(2),$(3)))
names_in = $(basename $(notdir $(wildcard sources/$(1))))

$(call library,libinih,ini)
$(call library,libmnl/src,attr callback nlmsg socket,-Isources/libmnl/include -DHAVE_VISIBILITY_HIDDEN)
$(call library,libcap2/libcap,cap_alloc cap_flag cap_proc cap_syscalls,\
	-Isources/libcap2/libcap/include/uapi -Isources/libcap2/libcap/include)
$(call library,libseccomp/src,$(filter-out arch-syscall-dump,$(call names_in,libseccomp/src/*.c)),\
	-DHAVE_LINUX_SECCOMP_H)
$(call library,fuse3/lib,buffer cuse_lowlevel fuse_log fuse_loop_mt fuse_lowlevel fuse_opt mount \
	mount_util util,\
	-DFUSE_USE_VERSION=317 -DHAVE_STRUCT_STAT_ST_ATIM -DHAVE_PIPE2 -DPACKAGE_VERSION='"3"' \
	-DFUSERMOUNT_DIR='"/usr/bin"')
$(call library,squashfuse,cache decompress dir file fs nonstd-makedev nonstd-pread swap table util \
	stat xattr nonstd-enoattr nonstd-stat,-Isources/zlib -Isources/lz4/lib -Isources/libzstd/lib \
	-Isources/xz-utils/src/liblzma/api -DHAVE_ZLIB_H -DHAVE_LZ4_H -DHAVE_ZSTD_H -DHAVE_LZMA_H \
	-DHAVE_SYS_SYSMACROS_H)
$(call library,zlib,adler32 inffast inflate inftrees uncompr zutil,-O2 -DNO_GZIP)
$(call library,lz4/lib,lz4)
$(call library,libzstd/lib,$(addprefix common/,entropy_common error_private fse_decompress xxhash \
	zstd_common) $(addprefix decompress/,$(call names_in,libzstd/lib/decompress/*.c)),\
	-O2 -DZSTD_DISABLE_ASM -DDYNAMIC_BMI2=0 -DZSTD_TRACE=0)
$(call library,xz-utils/src/liblzma,$(addprefix common/,alone_decoder block_decoder \
	block_header_decoder block_util common filter_common filter_decoder filter_flags_decoder \
	index_hash stream_buffer_decoder stream_decoder stream_flags_common stream_flags_decoder \
	vli_decoder vli_size) check/check check/crc32_fast lz/lz_decoder lzma/lzma_decoder \
	lzma/lzma2_decoder,$(addprefix -Isources/xz-utils/src/,common $(addprefix liblzma/,api check \
	common delta lz lzma rangecoder simple)) -DHAVE_STDBOOL_H -DHAVE_STDINT_H -DHAVE_INTTYPES_H \
	-DHAVE_CHECK_CRC32 -DHAVE_DECODERS -DHAVE_DECODER_LZMA1 -DHAVE_DECODER_LZMA2)

libraries.a: $(objects)
	llvm-ar qcs $@ $^

$(objects): | include

include:
	mkdir -p $@/sys $@/libmnl
	cd sources/squashfuse && sh gen_swap.sh squashfs_fs.h
	echo '#define __CAP_BITS (CAP_LAST_CAP + 1)' >$@/cap_names.h
	cp sources/libinih/ini.h sources/libseccomp/include/*.h sources/fuse3/include/*.h \
		sources/squashfuse/*.h sources/squashfuse/*.h.inc $@
	cp sources/libcap2/libcap/include/sys/capability.h $@/sys
	cp sources/libmnl/include/libmnl/libmnl.h $@/libmnl
	touch $@/configure.h $@/fuse_config.h
	echo '#define HAVE_LINUX_TYPES_LE16 1' >$@/config.h
	printf '#define FUSE_%s_VERSION %s\n' MAJOR 3 MINOR 17 HOTFIX 0 >$@/libfuse_config.h
