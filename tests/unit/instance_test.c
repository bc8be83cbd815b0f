/* instance_test.c - freezing an instance, against a jail whose answers are queued beforehand. */
#include "base/channel.h"
#include "sandbox/instance.h"
#include "unit.h"

static struct error err;

static int count_call(void *context, struct error *ignored)
{
	(void)ignored;
	++*(int *)context;
	return 0;
}

static void expect_freeze_request(int jail, bool frozen)
{
	AUTO_MESSAGE struct message request = { 0 };

	assert_ok(channel_expect(jail, JAIL_FREEZE, 0, &request, &err));
	assert_int_equal(request.body.data[0], frozen);
}

/* Returns how often the work was called. */
static int freeze(bool jail_fails)
{
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	const bool noticed = false;
	int ends[2], calls = 0;

	assert_ok(channel_pair(ends, &err));
	instance.sandbox.channel = ends[0];
	AUTO_CLOSE int jail = ends[1];
	if (jail_fails)
		channel_send_error(jail, &(struct error){ .text = "a process would not stop" });
	else
		assert_ok(channel_send(jail, ANSWER, &noticed, sizeof(noticed), &err));
	assert_ok(channel_send(jail, ANSWER, &noticed, sizeof(noticed), &err));

	if (jail_fails)
		assert_fails(instance_while_frozen(&instance, count_call, &calls, &err),
		             "not stop");
	else
		assert_ok(instance_while_frozen(&instance, count_call, &calls, &err));
	expect_freeze_request(jail, true);
	expect_freeze_request(jail, false);
	return calls;
}

static void work_is_done_between_a_freeze_and_a_thaw(void **state)
{
	assert_int_equal(freeze(false), 1);
}

static void a_failed_freeze_is_an_error_and_is_undone(void **state)
{
	assert_int_equal(freeze(true), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_is_done_between_a_freeze_and_a_thaw),
		cmocka_unit_test(a_failed_freeze_is_an_error_and_is_undone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
