/* redis.c - a store in Redis: a hash for each folder, and a key that expires for each lock.
 *
 * Every write runs in a script that first checks the writer's locks, so a process that stalled
 * past its timeout can change nothing. */
#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <string.h>

#include "snapshot/store/store.h"

#define AUTO_REPLY __attribute__((cleanup(free_reply)))
#define FOLDER_PREFIX "tuckbox:"
#define LOCK_PREFIX "tuckbox:lock:"

/* KEYS: the subject, then the locks. ARGV: the owner, the timeout, then the script's own. */
#define WHILE_LOCKED(script)                                                                       \
	"for i = 2, #KEYS do"                                                                      \
	"  if redis.call('GET', KEYS[i]) ~= ARGV[1] then"                                          \
	"    return redis.error_reply('EXPIRED this host was silent for longer than "              \
	"claim_timeout')"                                                                          \
	"  end "                                                                                   \
	"end " script

enum { MAX_WORDS = 10 + STORE_MAX_LOCKS };

struct words {
	const char *text[MAX_WORDS];
	size_t size[MAX_WORDS];
	int count;
};

static void free_reply(redisReply **reply)
{
	freeReplyObject(*reply);
}

static void add_bytes(struct words *words, const char *data, size_t size)
{
	words->text[words->count] = data;
	words->size[words->count++] = size;
}

static void add_word(struct words *words, const char *text)
{
	add_bytes(words, text, strlen(text));
}

/* Passes on a reply, or NULL if there was none or it is an error. */
static redisReply *check(const struct store *store, redisReply *reply, struct error *err)
{
	const redisContext *redis = store->state;

	if (reply && reply->type != REDIS_REPLY_ERROR)
		return reply;
	if (reply)
		error_set(err, ERROR_SYSTEM, "%s", reply->str);
	else
		error_set(err, ERROR_SYSTEM, "%s", errno == EAGAIN ? "no answer" : redis->errstr);
	if (reply && strncmp(reply->str, "NOAUTH", 6) == 0)
		error_remedy(err, "set [sessions] password_file or " SESSION_PASSWORD_VARIABLE);
	freeReplyObject(reply);
	return NULL;
}

/* Returns the script's answer, which is 0 or 1. `values` end with NULL. */
static int run_script(struct store *store, const char *script, const char *prefix,
                      const char *subject, const char *name, const struct buffer *const *values,
                      struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct words words = { 0 };

	add_word(&words, "EVAL");
	add_word(&words, script);
	add_word(&words, arena_format(&arena, "%zu", 1 + store->lock_count));
	add_word(&words, arena_format(&arena, "%s%s", prefix, subject));
	for (size_t i = 0; i < store->lock_count; i++)
		add_word(&words, arena_format(&arena, LOCK_PREFIX "%s", store->locks[i]));
	add_word(&words, store->owner);
	add_word(&words, arena_format(&arena, "%" PRIu64, store->timeout_ms));
	add_word(&words, name);
	for (; values && *values; values++)
		add_bytes(&words, (*values)->data, (*values)->size);

	AUTO_REPLY redisReply *reply = check(
		store, redisCommandArgv(store->state, words.count, words.text, words.size), err);
	return reply ? reply->integer != 0 : -1;
}

/* The server's answer is not passed on, since some quote the command's arguments. */
static int log_in(struct store *store, struct error *err)
{
	const char *user = store->address.user;
	AUTO_REPLY redisReply *reply =
		user ? redisCommand(store->state, "AUTH %s %s", user, store->password)
		     : redisCommand(store->state, "AUTH %s", store->password);

	if (!reply)
		return check(store, NULL, err) ? 0 : -1;
	if (reply->type == REDIS_REPLY_ERROR)
		return error_set(err, ERROR_SYSTEM,
		                 "the server refused the user or the password; check [sessions] "
		                 "password_file and " SESSION_PASSWORD_VARIABLE);
	return 0;
}

static int open_redis(struct store *store, struct error *err)
{
	const struct store_address *address = &store->address;
	const struct timeval timeout = { .tv_sec = (time_t)(store->timeout_ms / 1000) };
	redisContext *redis = store->state =
		address->socket ? redisConnectUnixWithTimeout(address->socket, timeout)
				: redisConnectWithTimeout(address->host, address->port, timeout);

	if (!redis)
		abort();
	if (redis->err || redisSetTimeout(redis, timeout) != REDIS_OK)
		return error_set(err, ERROR_SYSTEM, "connect: %s", redis->errstr);
	if (store->password && log_in(store, err) < 0)
		return -1;
	if (!address->database)
		return 0;

	AUTO_REPLY redisReply *reply =
		check(store, redisCommand(redis, "SELECT %s", address->database), err);
	return reply ? 0 : -1;
}

static int get_value(struct store *store, const char *folder, const char *name, struct buffer *out,
                     struct error *err)
{
	AUTO_REPLY redisReply *reply =
		check(store,
	              redisCommand(store->state, "HGET " FOLDER_PREFIX "%s %s", folder, name), err);

	if (!reply)
		return -1;
	if (reply->type == REDIS_REPLY_NIL)
		return STORE_ABSENT;
	if (reply->type != REDIS_REPLY_STRING || reply->len > STORE_MAX_BYTES)
		return error_set(err, ERROR_SYSTEM, "%s/%s is not a value of tuckbox's", folder,
		                 name);
	buffer_add(out, reply->str, reply->len);
	return 1;
}

static int put_value(struct store *store, const char *folder, const char *name,
                     const struct buffer *value, struct error *err)
{
	static const char script[] =
		WHILE_LOCKED("redis.call('HSET', KEYS[1], ARGV[3], ARGV[4]) return 0");

	return run_script(store, script, FOLDER_PREFIX, folder, name,
	                  (const struct buffer *[]){ value, NULL }, err);
}

static int swap_value(struct store *store, const char *folder, const char *name,
                      const struct buffer *old, const struct buffer *value, struct error *err)
{
	static const char script[] = WHILE_LOCKED(
		"if redis.call('HGET', KEYS[1], ARGV[3]) ~= (ARGV[5] or false) then return 0 end "
		"redis.call('HSET', KEYS[1], ARGV[3], ARGV[4]) return 1");

	return run_script(store, script, FOLDER_PREFIX, folder, name,
	                  (const struct buffer *[]){ value, old, NULL }, err);
}

static int remove_value(struct store *store, const char *folder, const char *name,
                        struct error *err)
{
	static const char script[] = WHILE_LOCKED("redis.call('HDEL', KEYS[1], ARGV[3]) return 0");

	return run_script(store, script, FOLDER_PREFIX, folder, name, NULL, err);
}

static int list_names(struct store *store, const char *folder, struct arena *arena,
                      struct strings *out, struct error *err)
{
	AUTO_REPLY redisReply *reply =
		check(store, redisCommand(store->state, "HKEYS " FOLDER_PREFIX "%s", folder), err);

	for (size_t i = 0; reply && i < reply->elements; i++)
		if (reply->element[i]->type == REDIS_REPLY_STRING)
			strings_add(arena, out, arena_text(arena, reply->element[i]->str));
	return reply ? 0 : -1;
}

/* A server that is full lets a script go on once it has written. Hence the DEL, without which
 * nobody could take the claim that removing a session needs. */
static int try_lock(struct store *store, const char *name, struct error *err)
{
	static const char script[] = WHILE_LOCKED(
		"if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end "
		"redis.call('DEL', KEYS[1]) "
		"redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1");

	return run_script(store, script, LOCK_PREFIX, name, "", NULL, err);
}

static int unlock(struct store *store, const char *name, struct error *err)
{
	static const char script[] = "if redis.call('GET', KEYS[1]) == ARGV[1] then "
				     "redis.call('DEL', KEYS[1]) end return 0";

	return run_script(store, script, LOCK_PREFIX, name, "", NULL, err);
}

static int is_locked(struct store *store, const char *name, struct error *err)
{
	static const char script[] =
		"return (redis.call('GET', KEYS[1]) or ARGV[1]) == ARGV[1] and 0 or 1";

	return run_script(store, script, LOCK_PREFIX, name, "", NULL, err);
}

static int renew_locks(struct store *store, struct error *err)
{
	static const char script[] = WHILE_LOCKED(
		"for i = 2, #KEYS do redis.call('PEXPIRE', KEYS[i], ARGV[2]) end return 0");

	return run_script(store, script, LOCK_PREFIX, "", "", NULL, err);
}

static void close_redis(struct store *store)
{
	struct error ignored;

	/* On a connection that has failed, hiredis returns at once, and the locks expire. */
	for (size_t i = 0; i < store->lock_count; i++)
		unlock(store, store->locks[i], &ignored);
	redisFree(store->state);
}

static const char *advise(struct store *store)
{
	static const char *const wanted[][3] = {
		{ "appendonly", "yes", "appendonly yes" },
		{ "appendfsync", "always", "appendfsync always" },
		{ "maxmemory-policy", "noeviction", "maxmemory-policy noeviction" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		AUTO_REPLY redisReply *reply =
			redisCommand(store->state, "CONFIG GET %s", wanted[i][0]);
		if (reply && reply->elements == 2 && reply->element[1]->str &&
		    strcmp(reply->element[1]->str, wanted[i][1]) != 0)
			return wanted[i][2];
	}
	return NULL;
}

const struct store_driver store_redis = {
	.open = open_redis,
	.close = close_redis,
	.get = get_value,
	.put = put_value,
	.swap = swap_value,
	.remove = remove_value,
	.list = list_names,
	.try_lock = try_lock,
	.unlock = unlock,
	.is_locked = is_locked,
	.renew = renew_locks,
	.advise = advise,
};
