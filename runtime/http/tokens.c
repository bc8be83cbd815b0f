/* tokens.c - the bearer tokens that the server accepts. */
#include "http/tokens.h"

#include <string.h>

#include "api/content.h"
#include "base/file.h"

#define SPACES " \t\r\n"

enum { MAX_FILE_BYTES = 4096 };

static int read_secret(const struct token_setting *setting, struct buffer *out, struct error *err)
{
	if (!setting->variable == !setting->file)
		return error_set(err, ERROR_INVALID, "write either token_env or token_file");
	if (setting->file)
		return file_read(AT_FDCWD, setting->file, MAX_FILE_BYTES, out, err);
	if (!getenv(setting->variable))
		return error_set(err, ERROR_INVALID, "the variable %s is not set",
		                 setting->variable);
	buffer_add_text(out, getenv(setting->variable));
	return 0;
}

static int load_token(const struct token_setting *setting, struct token *out, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t size = 0;

	if (read_secret(setting, &text, err) < 0)
		return -1;
	const char *secret = file_skip_mark(text.data);
	secret += strspn(secret, SPACES);
	while (secret[size] > ' ' && secret[size] <= '~')
		size++;
	if (size == 0 || secret + size + strspn(secret + size, SPACES) != text.data + text.size)
		return error_set(
			err, ERROR_INVALID,
			"%s must hold one word of ASCII, such as `openssl rand -hex 32` prints",
			setting->file ?: setting->variable);
	*out = (struct token){ sha256_of(secret, size), setting->tenant };
	explicit_bzero(text.data, text.size);
	return 0;
}

/* Comparing digests takes a time that tells nothing of the secrets. */
static const struct token *find_digest(const struct tokens *tokens, const struct sha256_hex *digest)
{
	for (size_t i = 0; i < tokens->count; i++)
		if (strcmp(tokens->items[i].digest.text, digest->text) == 0)
			return &tokens->items[i];
	return NULL;
}

int tokens_load(struct arena *arena, const struct serve_settings *settings, struct tokens *out,
                struct error *err)
{
	for (size_t i = 0; i < settings->tokens.count; i++) {
		const struct token_setting *setting = &settings->tokens.items[i];
		struct token token;
		int status = load_token(setting, &token, err);
		if (status == 0 && find_digest(out, &token.digest))
			status = error_set(
				err, ERROR_INVALID,
				"an earlier section has the same token; give each its own");
		if (status < 0)
			return error_wrap(err, "%s: [token %s]", setting->origin, setting->name);
		*LIST_ADD(arena, out) = token;
	}
	return 0;
}

static const struct token *find_secret(const struct tokens *tokens, const char *secret, size_t size)
{
	struct sha256_hex digest = sha256_of(secret, size);

	return find_digest(tokens, &digest);
}

/* For a client that can only put it in the URL: as the password, or as the user if there is none.
 */
static const struct token *find_basic(const struct tokens *tokens, const char *base64)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error ignored;
	const char *pair;
	size_t size;

	if (content_decode_base64(&arena, base64, &pair, &size, &ignored) < 0)
		return NULL;

	const char *colon = memchr(pair, ':', size), *end = pair + size;
	if (colon && colon + 1 < end)
		return find_secret(tokens, colon + 1, (size_t)(end - colon - 1));
	return find_secret(tokens, pair, (size_t)((colon ?: end) - pair));
}

const struct token *tokens_find(const struct tokens *tokens, const char *authorization)
{
	if (strncasecmp(authorization, "Basic ", 6) == 0)
		return find_basic(tokens, authorization + 6);
	if (strncasecmp(authorization, "Bearer ", 7) != 0)
		return NULL;

	const char *secret = authorization + 7 + strspn(authorization + 7, SPACES);
	return find_secret(tokens, secret, strcspn(secret, SPACES));
}
