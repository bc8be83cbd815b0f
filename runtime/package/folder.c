/* folder.c - a host directory of package files, shown to an installer as a page of links. */
#include "package/folder.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"

static bool is_offered(const char *name, const struct strings *suffixes)
{
	for (size_t i = 0; i < suffixes->count; i++) {
		size_t length = strlen(name), suffix = strlen(suffixes->items[i]);
		if (length > suffix && strcmp(name + length - suffix, suffixes->items[i]) == 0)
			return true;
	}
	return false;
}

int folder_open(struct arena *arena, const char *dir, const struct strings *suffixes,
                struct folder *out, struct error *err)
{
	AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *listing = file_open_dir(dir_fd, ".");

	for (const struct dirent *entry; listing && (entry = file_next_entry(listing));) {
		struct stat file;

		if (!is_offered(entry->d_name, suffixes) ||
		    fstatat(dir_fd, entry->d_name, &file, 0) < 0 || !S_ISREG(file.st_mode))
			continue;

		int fd = openat(dir_fd, entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0 && errno != EACCES)
			return error_errno(err, "open %s%s", dir, entry->d_name);
		*LIST_ADD(arena, out) =
			(struct folder_file){ arena_text(arena, entry->d_name), fd };
	}
	return 0;
}

static int send_head(int client, const char *status, const char *type, uint64_t size)
{
	return dprintf(client, "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %llu\r\n\r\n",
	               status, type, (unsigned long long)size);
}

static int send_page(const struct folder *folder, bool head_only, int client)
{
	AUTO_BUFFER struct buffer page = { 0 };

	buffer_add_text(&page, "<!DOCTYPE html>\n");
	for (size_t i = 0; i < folder->count; i++) {
		char *link = curl_easy_escape(NULL, folder->items[i].name, 0);
		if (link)
			buffer_format(&page, "<a href=\"%s\">%s</a>\n", link, link);
		curl_free(link);
	}
	if (send_head(client, "200 OK", "text/html", page.size) < 0)
		return -1;
	return head_only ? 0 : file_write_fd(client, page.data, page.size);
}

static int send_file(const struct folder *folder, const char *escaped, bool head_only, int client)
{
	char *name = curl_easy_unescape(NULL, escaped, 0, NULL);
	struct stat file;
	int fd = -1;

	for (size_t i = 0; name && i < folder->count; i++)
		if (strcmp(folder->items[i].name, name) == 0)
			fd = folder->items[i].fd;
	curl_free(name);
	if (fd < 0 || fstat(fd, &file) < 0)
		return send_head(client, "404 Not Found", "text/plain", 0);
	if (send_head(client, "200 OK", "application/octet-stream", (uint64_t)file.st_size) < 0)
		return -1;
	for (off_t sent = 0; !head_only && sent < file.st_size;)
		if (sendfile(client, fd, &sent, INT32_MAX / 2) <= 0)
			return -1;
	return 0;
}

int folder_answer(const struct folder *folder, const char *name, bool head_only, int client,
                  struct error *err)
{
	if ((name[0] ? send_file(folder, name, head_only, client)
	             : send_page(folder, head_only, client)) < 0)
		return error_errno(err, "answer the installer");
	return 0;
}
