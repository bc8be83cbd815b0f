/* session_head_test.c - reading a head while another process saves the session. */
#include "engine/monitor_client.h"
#include "snapshot/head.h"
#include "unit.h"

static struct error err;
static int heads_missed, heads_to_miss;

/* A store with one session, whose head is not there for the first few looks. */
static int get_value(struct store *store, const char *folder, const char *name, struct buffer *out,
                     struct error *failure)
{
	const struct head head = { .name = "s",
		                   .family = session_id("s"),
		                   .items = &(struct revision){ .number = 1, .note = "call" },
		                   .count = 1 };

	(void)store, (void)name, (void)failure;
	if (strcmp(folder, HEADS_FOLDER) == 0 && heads_missed++ < heads_to_miss)
		return STORE_ABSENT;
	head_format(&head, out);
	return 1;
}

/* Returns the number of revisions. */
static int load_after_misses(int count)
{
	struct store store = { .driver = &(struct store_driver){ .get = get_value } };
	AUTO_HEAD struct head head = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	heads_missed = 0;
	heads_to_miss = count;
	return head_load(&store, session_id("s").text, &head, &text, &err) < 0 ? -1
	                                                                       : (int)head.count;
}

static void a_first_save_between_two_reads_is_no_damage(void **state)
{
	(void)state;
	assert_int_equal(load_after_misses(1), 1);
}

static void a_backup_whose_head_stays_away_is_damage(void **state)
{
	(void)state;
	assert_fails(load_after_misses(100), "its list of revisions is missing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_first_save_between_two_reads_is_no_damage),
		cmocka_unit_test(a_backup_whose_head_stays_away_is_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
