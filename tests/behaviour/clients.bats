# The Python package, installed as a user would, and whole agents through it and through MCP.
# TUCKBOX_TEST_PANDAS=1 gives the data agents Debian's pandas and matplotlib, and not stand-ins.
# bats file_tags=user-only

load common

# Debian's, which has setuptools and wheel, so that no index is needed.
pip_offline() {
	/usr/bin/python3 -m pip --quiet --disable-pip-version-check --no-cache-dir "$1" --no-index \
		--no-build-isolation "${@:2}"
}

setup_file() {
	local port
	common_setup_file
	cd "$BATS_FILE_TMPDIR" || return
	unset "${!PIP_@}"
	mkdir -p source/tools gems
	cp -r "$PROJECT/tools/python" source/tools/
	cp -r source/tools/python for-wheel
	pip_offline wheel ./for-wheel
	pip_offline install --target site tuckbox-*-py3-none-any.whl
	port=$(free_port)
	background python3 "$BATS_TEST_DIRNAME/packages/index.py" "$port" gems
	wait_until test -e "ready-$port"
	export PIP_INDEX_URL=http://127.0.0.1:$port/pip no_proxy=${no_proxy-},127.0.0.1
}

python_tests() {
	fresh_home
	PYTHONPATH=$BATS_FILE_TMPDIR/site python3 -B "$BATS_TEST_DIRNAME/clients/$1.py" 3>&- </dev/null
}

@test "the Python package installs from a git URL, with its types" {
	local source=$BATS_FILE_TMPDIR/source
	git -C "$source" init -q
	git -C "$source" add .
	git -C "$source" -c user.name=test -c user.email=test@example.invalid commit -qm test
	pip_offline install --target site "git+file://$source#subdirectory=tools/python"
	test -f site/tuckbox/py.typed
	PYTHONPATH=site run -0 python3 -c 'import tuckbox; print(tuckbox.run("bash", "echo 1").stdout)' 3>&-
	assert_output 1
}

@test "the Python package has every call, sync and async, with a server and without" {
	python_tests calls
}

@test "agents work through the Python package, and a killed helper loses no file" {
	python_tests agents
}

@test "agents work through the official MCP client" {
	fresh_home
	node --test-reporter=spec "$BATS_TEST_DIRNAME/serve/mcp_agents.mjs" 3>&- </dev/null
}
