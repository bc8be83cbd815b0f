/* mysql.c - a store in one table of MySQL or MariaDB.
 *
 * Locks belong to the connection, which is never made again behind our back. So a writer that has
 * lost its locks has also lost the means to write. */
#include <inttypes.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <string.h>

#include "snapshot/store/store.h"

#define AUTO_STATEMENT __attribute__((cleanup(close_statement)))
#define TEXT(text) (&(const struct buffer){ .data = (char *)(text), .size = strlen(text) })
#define VALUES(...) ((const struct buffer *const[]){ __VA_ARGS__, NULL })

/* The names of locks are the whole server's, and have at most 64 characters. */
#define LOCK_NAME "SHA2(CONCAT_WS('/', 'tuckbox', DATABASE(), ?), 256)"

enum { MAX_PARAMETERS = 4, MAX_NAME_BYTES = 80 };

static const char create_table[] = "CREATE TABLE IF NOT EXISTS tuckbox ("
				   "folder VARBINARY(80) NOT NULL, name VARBINARY(80) NOT NULL, "
				   "value MEDIUMBLOB NOT NULL, PRIMARY KEY (folder, name)"
				   ") ENGINE = InnoDB";

static void close_statement(MYSQL_STMT **statement)
{
	if (*statement)
		mysql_stmt_close(*statement);
}

static int statement_failed(MYSQL_STMT *statement, struct error *err)
{
	return error_set(err, ERROR_SYSTEM, "%s", mysql_stmt_error(statement));
}

static int query(struct store *store, const char *sql, struct error *err)
{
	if (mysql_query(store->state, sql) != 0)
		return error_set(err, ERROR_SYSTEM, "%s", mysql_error(store->state));
	mysql_free_result(mysql_store_result(store->state));
	return 0;
}

/* Sets `out` even if it fails. */
static int execute(struct store *store, const char *sql, const struct buffer *const *values,
                   MYSQL_STMT **out, struct error *err)
{
	MYSQL_BIND binds[MAX_PARAMETERS] = { 0 };
	MYSQL_STMT *statement = *out = mysql_stmt_init(store->state);

	if (!statement)
		abort();
	for (size_t i = 0; values && values[i]; i++)
		binds[i] = (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_BLOB,
			                 .buffer = values[i]->data,
			                 .buffer_length = values[i]->size };
	if (mysql_stmt_prepare(statement, sql, strlen(sql)) != 0 ||
	    mysql_stmt_bind_param(statement, binds) != 0 || mysql_stmt_execute(statement) != 0)
		return statement_failed(statement, err);
	return 0;
}

/* Adds the only column of the next row to `out`. Returns whether there was a row. */
static int fetch(MYSQL_STMT *statement, size_t max_bytes, struct buffer *out, struct error *err)
{
	unsigned long size = 0;
	MYSQL_BIND bind = { .buffer_type = MYSQL_TYPE_BLOB,
		            .buffer = buffer_reserve(out, max_bytes),
		            .buffer_length = max_bytes,
		            .length = &size };
	int status = mysql_stmt_bind_result(statement, &bind) ? 1 : mysql_stmt_fetch(statement);

	if (status == MYSQL_NO_DATA)
		return STORE_ABSENT;
	if (status == MYSQL_DATA_TRUNCATED)
		return error_set(err, ERROR_SYSTEM, "a value is too long to be one of tuckbox's");
	if (status != 0)
		return statement_failed(statement, err);
	buffer_commit(out, size);
	return 1;
}

/* Runs a query whose answer is one truth value. */
static int ask(struct store *store, const char *sql, const struct buffer *const *values,
               struct error *err)
{
	AUTO_STATEMENT MYSQL_STMT *statement = NULL;
	AUTO_BUFFER struct buffer answer = { 0 };

	if (execute(store, sql, values, &statement, err) < 0 ||
	    fetch(statement, 8, &answer, err) < 0)
		return -1;
	return answer.size == 1 && *answer.data == '1';
}

static void set_options(MYSQL *mysql, const struct store *store)
{
	const unsigned timeout_s = (unsigned)(store->timeout_ms / 1000), never = 0;
	const unsigned protocol =
		store->address.socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
	const my_bool yes = true, no = false;

	mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
	mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &timeout_s);
	mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &timeout_s);
	mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &timeout_s);
	mysql_options(mysql, MYSQL_OPT_RECONNECT, &no);
	/* Otherwise a server may ask for any file of this host. */
	mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &never);
	if (store->address.ca_file) {
		mysql_options(mysql, MYSQL_OPT_SSL_CA, store->address.ca_file);
		mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &yes);
		mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);
	}
}

static int open_mysql(struct store *store, struct error *err)
{
	const struct store_address *address = &store->address;
	MYSQL *mysql = store->state = mysql_init(NULL);

	if (!mysql)
		abort();
	set_options(mysql, store);
	if (!mysql_real_connect(mysql, address->host, address->user, store->password,
	                        address->database, address->port, address->socket, 0)) {
		error_set(err, ERROR_SYSTEM, "%s", mysql_error(mysql));
		if (mysql_errno(mysql) == ER_ACCESS_DENIED_ERROR)
			error_remedy(
				err,
				"check [sessions] password_file and " SESSION_PASSWORD_VARIABLE);
		return -1;
	}
	/* The server hangs up on a silent host, and so frees its locks. */
	if (query(store,
	          arena_format(&store->arena, "SET autocommit = 1, wait_timeout = %" PRIu64,
	                       store->timeout_ms / 1000),
	          err) < 0)
		return -1;
	/* Asking first lets an account without the right to create use a table that exists. */
	if (query(store, "SELECT 1 FROM tuckbox LIMIT 0", err) == 0)
		return 0;
	return mysql_errno(mysql) == ER_NO_SUCH_TABLE ? query(store, create_table, err) : -1;
}

static void close_mysql(struct store *store)
{
	mysql_close(store->state);
}

static int get_value(struct store *store, const char *folder, const char *name, struct buffer *out,
                     struct error *err)
{
	AUTO_STATEMENT MYSQL_STMT *statement = NULL;

	if (execute(store, "SELECT value FROM tuckbox WHERE folder = ? AND name = ?",
	            VALUES(TEXT(folder), TEXT(name)), &statement, err) < 0)
		return -1;
	return fetch(statement, STORE_MAX_BYTES, out, err);
}

static int put_value(struct store *store, const char *folder, const char *name,
                     const struct buffer *value, struct error *err)
{
	AUTO_STATEMENT MYSQL_STMT *statement = NULL;

	return execute(store, "REPLACE INTO tuckbox (folder, name, value) VALUES (?, ?, ?)",
	               VALUES(TEXT(folder), TEXT(name), value), &statement, err);
}

static int swap_value(struct store *store, const char *folder, const char *name,
                      const struct buffer *old, const struct buffer *value, struct error *err)
{
	AUTO_STATEMENT MYSQL_STMT *statement = NULL;
	const char *sql =
		old ? "UPDATE tuckbox SET value = ? WHERE folder = ? AND name = ? AND value = ?"
		    : "INSERT INTO tuckbox (value, folder, name) VALUES (?, ?, ?)";

	if (execute(store, sql, VALUES(value, TEXT(folder), TEXT(name), old), &statement, err) < 0)
		return mysql_stmt_errno(statement) == ER_DUP_ENTRY ? 0 : -1;
	return mysql_stmt_affected_rows(statement) == 1;
}

static int remove_value(struct store *store, const char *folder, const char *name,
                        struct error *err)
{
	AUTO_STATEMENT MYSQL_STMT *statement = NULL;

	return execute(store, "DELETE FROM tuckbox WHERE folder = ? AND name = ?",
	               VALUES(TEXT(folder), TEXT(name)), &statement, err);
}

static int list_names(struct store *store, const char *folder, struct arena *arena,
                      struct strings *out, struct error *err)
{
	AUTO_STATEMENT MYSQL_STMT *statement = NULL;
	AUTO_BUFFER struct buffer name = { 0 };
	int found;

	if (execute(store, "SELECT name FROM tuckbox WHERE folder = ?", VALUES(TEXT(folder)),
	            &statement, err) < 0)
		return -1;
	for (; (found = fetch(statement, MAX_NAME_BYTES, &name, err)) > 0; name.size = 0)
		strings_add(arena, out, arena_text(arena, name.data));
	return found;
}

static int try_lock(struct store *store, const char *name, struct error *err)
{
	return ask(store, "SELECT GET_LOCK(" LOCK_NAME ", 0)", VALUES(TEXT(name)), err);
}

static int unlock(struct store *store, const char *name, struct error *err)
{
	return ask(store, "SELECT RELEASE_LOCK(" LOCK_NAME ")", VALUES(TEXT(name)), err) < 0 ? -1
	                                                                                     : 0;
}

static int is_locked(struct store *store, const char *name, struct error *err)
{
	return ask(store, "SELECT NOT IS_FREE_LOCK(" LOCK_NAME ")", VALUES(TEXT(name)), err);
}

static int renew_locks(struct store *store, struct error *err)
{
	return query(store, "DO 0", err);
}

static const char *advise(struct store *store)
{
	struct error ignored;

	return ask(store, "SELECT @@innodb_flush_log_at_trx_commit IN (1, 3)", NULL, &ignored) == 0
	               ? "innodb_flush_log_at_trx_commit = 1"
	               : NULL;
}

const struct store_driver store_mysql = {
	.open = open_mysql,
	.close = close_mysql,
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
