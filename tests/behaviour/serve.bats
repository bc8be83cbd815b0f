# tuckbox serve, tuckbox mcp and the Node package, each with its real client. The checks are in
# serve/, where every HTTP exchange is also held to the OpenAPI description.

load common

node_tests() {
	fresh_home
	node --test-reporter=spec "$BATS_TEST_DIRNAME/serve/$1.mjs" 3>&- </dev/null
}

@test "the exec API answers Nebutra's client" {
	node_tests exec
}

@test "the run API has the whole contract" {
	node_tests run
}

@test "a session's files and ports are served to its tenant" {
	node_tests files_ports
}

# bats test_tags=user-only
@test "live sessions have eval and processes" {
	node_tests live
}

# bats test_tags=user-only
@test "batches are served, and SandboxFusion's clients, 256 at once" {
	node_tests graders
}

@test "only the owner, or the holder of a token, is served" {
	node_tests access
}

# bats test_tags=user-only
@test "the server bounds what callers can take, and drains" {
	node_tests bounds
}

# TUCKBOX_TEST_REQUESTS=20000 is the full size.
# bats test_tags=user-only
@test "200 clients each get their own replies" {
	node_tests load
}

# bats test_tags=user-only
@test "behind nginx, a killed server loses no acknowledged file" {
	node_tests cluster
}

# bats test_tags=user-only
@test "requests are routed to providers" {
	node_tests routing
}

# bats test_tags=user-only
@test "every front end gives notices in its own terms" {
	node_tests notices
}

@test "the official MCP client uses every tool" {
	node_tests mcp
}

# bats test_tags=user-only
@test "the Node package works from its tarball" {
	node_tests package
}
