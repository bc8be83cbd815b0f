/* mode.c - octal and symbolic modes. */
#include "docker/build/mode.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Passes over the letters of users, and returns the bits that are theirs. */
static mode_t take_users(const char **at)
{
	mode_t bits = 0;

	for (; **at && strchr("ugoa", **at); ++*at)
		bits |= **at == 'u' ? 04700 : **at == 'g' ? 02070 : **at == 'o' ? 01007 : ALLPERMS;
	return bits ?: ALLPERMS;
}

/* Passes over the letters of permissions, and returns their bits for all users. */
static mode_t take_permissions(const char **at, mode_t mode)
{
	static const char letters[] = "rwxXstugo";
	const mode_t meanings[] = {
		0444,
		0222,
		0111,
		S_ISDIR(mode) || (mode & 0111) ? 0111 : 0,
		06000,
		01000,
		(mode >> 6 & 7) * 0111,
		(mode >> 3 & 7) * 0111,
		(mode & 7) * 0111,
	};
	mode_t bits = 0;

	for (; **at && strchr(letters, **at); ++*at)
		bits |= meanings[strchr(letters, **at) - letters];
	return bits;
}

static bool apply_clause(const char **at, mode_t *mode)
{
	const mode_t users = take_users(at);
	const char *start = *at;

	while (**at && strchr("+-=", **at)) {
		const char sign = *(*at)++;
		const mode_t bits = take_permissions(at, *mode) & users;

		*mode &= ~(sign == '=' ? users : bits);
		*mode |= sign == '-' ? 0 : bits;
	}
	return *at != start;
}

bool mode_apply(const char *text, mode_t *mode)
{
	if (isdigit((unsigned char)*text)) {
		char *end;
		unsigned long bits = strtoul(text, &end, 8);

		*mode = (*mode & S_IFMT) | (bits & ALLPERMS);
		return !*end && bits <= ALLPERMS;
	}
	for (bool goes_on = *text; goes_on; text += goes_on) {
		if (!apply_clause(&text, mode))
			return false;
		goes_on = *text == ',';
	}
	return !*text;
}
