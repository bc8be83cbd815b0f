/* check.c - whether each remote provider answers, for tuckbox doctor. */
#include <stdio.h>
#include <string.h>

#include "contract/report.h"
#include "route/client.h"
#include "route/commands.h"
#include "settings/settings.h"

enum { CHECK_TIMEOUT_MS = 5000 };

static int discard(void *context, const char *data, size_t size, struct error *err)
{
	(void)context, (void)data, (void)size, (void)err;
	return 0;
}

/* Readiness is open to all, so a tuckbox is also asked for something that takes the token. */
static int check(const struct provider *provider, struct error *err)
{
	struct client_exchange exchange = { provider, "/ready", .timeout_ms = CHECK_TIMEOUT_MS,
		                            .cancel_fd = -1, .take = discard };

	if (client_perform(&exchange, err) < 0)
		return -1;
	exchange.path = "/api/v1/images";
	return provider->api == PROVIDER_RUN ? client_perform(&exchange, err) : 0;
}

static void print_check(const struct provider *provider)
{
	struct error err;

	if (check(provider, &err) == 0) {
		printf("ok\tprovider %s\t%s answers\t\n", provider->name, provider->url);
		return;
	}
	for (char *at = err.text; *at; at++)
		if ((unsigned char)*at < ' ')
			*at = ' ';

	char *remedy = strstr(err.text, "; ");
	if (remedy)
		*remedy = '\0';
	printf("fail\tprovider %s\t%s\t%s\n", provider->name, err.text,
	       remedy ? remedy + 2 : "see the log of that server");
}

int command_check_providers(char *const *argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct settings settings;
	struct error err;

	(void)argv;
	if (settings_load(&arena, &settings, &err) < 0)
		return report_failure(&err, false);
	for (size_t i = 0; i < settings.routing.providers.count; i++)
		if (settings.routing.providers.items[i].url)
			print_check(&settings.routing.providers.items[i]);
	return 0;
}
