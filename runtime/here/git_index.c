/* git_index.c - a digest of an index's entries, in the format of gitformat-index(5). */
#include "here/git_index.h"

#include <string.h>

#include "base/file.h"

enum { MAX_INDEX_BYTES = 256 << 20, HEADER_BYTES = 12, SHA1_BYTES = 20, SHA256_BYTES = 32 };
enum { MODE_OFFSET = 24, STAT_BYTES = 40, HAS_MORE_FLAGS = 0x40 };

struct parser {
	const unsigned char *at, *end;
	uint32_t version;
	size_t id_bytes;
	struct sha256 hash;
};

static uint32_t number_at(const unsigned char *at)
{
	return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static bool take_entry(struct parser *parser)
{
	const unsigned char *entry = parser->at;
	size_t left = (size_t)(parser->end - entry), size = STAT_BYTES + parser->id_bytes + 2;

	if (size > left)
		return false;
	size += entry[size - 2] & HAS_MORE_FLAGS ? 2 : 0;
	/* Version 4 first says how much of the previous name to drop, and has no padding. */
	for (bool more = parser->version == 4; more && size < left;)
		more = entry[size++] & 0x80;

	const unsigned char *nul = size < left ? memchr(entry + size, 0, left - size) : NULL;
	if (!nul)
		return false;
	size = (size_t)(nul + 1 - entry);
	sha256_add(&parser->hash, entry + MODE_OFFSET, sizeof(uint32_t));
	sha256_add(&parser->hash, entry + STAT_BYTES, size - STAT_BYTES);
	size = parser->version == 4 ? size : (size + 7) / 8 * 8;
	parser->at += size <= left ? size : 0;
	return size <= left;
}

/* git may ignore one whose name starts with a capital, such as its cache of trees. */
static bool take_extension(struct parser *parser)
{
	enum { NAME_AND_SIZE_BYTES = 8 };
	size_t left = (size_t)(parser->end - parser->at);

	if (left < NAME_AND_SIZE_BYTES || number_at(parser->at + 4) > left - NAME_AND_SIZE_BYTES)
		return false;

	size_t size = NAME_AND_SIZE_BYTES + (size_t)number_at(parser->at + 4);
	if (*parser->at < 'A' || *parser->at > 'Z')
		sha256_add(&parser->hash, parser->at, size);
	parser->at += size;
	return true;
}

static struct sha256_hex digest(const unsigned char *data, size_t size, size_t id_bytes)
{
	if (size < HEADER_BYTES + id_bytes || memcmp(data, "DIRC", 4) != 0)
		return (struct sha256_hex){ "" };

	struct parser parser = { data + HEADER_BYTES, data + size - id_bytes, number_at(data + 4),
		                 id_bytes, sha256_start() };
	bool valid = parser.version >= 2 && parser.version <= 4;
	for (uint32_t count = number_at(data + 8); valid && count; count--)
		valid = take_entry(&parser);
	while (valid && parser.at < parser.end)
		valid = take_extension(&parser);
	return valid ? sha256_finish(&parser.hash) : (struct sha256_hex){ "" };
}

/* The file does not say which hash its repository uses, but only one makes the sizes add up. */
struct sha256_hex git_index_digest(const void *data, size_t size)
{
	const struct sha256_hex usual = digest(data, size, SHA1_BYTES);

	return *usual.text ? usual : digest(data, size, SHA256_BYTES);
}

struct sha256_hex git_index_digest_file(int dir_fd, const char *path)
{
	AUTO_CLOSE int fd = file_open_beneath(dir_fd, path, O_RDONLY | O_NONBLOCK, 0);
	AUTO_BUFFER struct buffer data = { 0 };
	struct error ignored;
	char first;

	/* pread fails on a named pipe. */
	if (pread(fd, &first, 1, 0) != 1 || file_read_fd(fd, MAX_INDEX_BYTES, &data, &ignored) < 0)
		return (struct sha256_hex){ "" };
	return git_index_digest(data.data, data.size);
}
