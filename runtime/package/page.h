/* page.h - finding and replacing the links in a page of a package index. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define PAGE_HTML_LINKS "html"

struct page_rewriter {
	/* PAGE_HTML_LINKS for anchors, and PARENT.KEY for each JSON string that is a link. */
	const struct strings *places;
	/* Appends the text that replaces a link. `url` is absolute and has no fragment. Neither it
	 * nor `fragment`, which is empty or starts with #, has a blank, a quote or a backslash. */
	void (*replace)(void *context, const char *url, const char *fragment, struct buffer *out);
	void *context;
};

/* Whether a page of this media type, which may be NULL, can hold links. */
bool page_has_links(const struct strings *places, const char *type);

/* Appends `page`, which came from `url`, with its links replaced. A link that is no URL becomes
 * empty. Of HTML only the anchors and the metadata remain. */
void page_rewrite(const struct page_rewriter *rewriter, const char *type, const char *url,
                  const struct buffer *page, struct buffer *out);
