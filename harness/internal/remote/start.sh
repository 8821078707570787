# Receives the agent and runs it as root. The shell reads this from the stream
# that then carries the agent; the braces make it read all before it runs any.
{
	say() { echo "fwdbench-start: $*"; }
	fail() { say "error $*"; exit 1; }

	sudo=
	if [ "$(id -u)" != 0 ]; then
		sudo='sudo -n'
		command -v sudo >/dev/null || fail "$(id -un) is not root, and there is no sudo; log in as root"
		$sudo true </dev/null ||
			fail "sudo wants a password of $(id -un), or refuses; log in as root, or give that user NOPASSWD in sudoers"
	fi

	dir=
	trap '[ -z "$dir" ] || rm -rf "$dir"' EXIT
	trap 'exit 1' HUP PIPE TERM
	for parent in "${TMPDIR:-/tmp}" /var/tmp "$HOME"; do
		dir=$(mktemp -d "$parent/fwdbench.XXXXXX") || continue
		agent=$dir/@NAME@
		touch "$agent" && chmod 700 "$agent" && [ -x "$agent" ] && break # false under noexec
		rm -rf "$dir"
		dir=
	done
	[ -n "$dir" ] || fail "no program can be run from ${TMPDIR:-/tmp}, /var/tmp or $HOME"

	say "platform $(uname -s -m)"
	read -r size || exit 1
	head -c "$size" >"$agent" && [ "$(wc -c <"$agent")" -eq "$size" ] || fail "the agent could not be copied to $parent"

	$sudo env SSH_CONNECTION="$SSH_CONNECTION" "$agent" @FLAG@
	exit
}
