#!/usr/bin/env bash
# Makes bubblewrap work on a Debian or Ubuntu runner, and changes nothing if it works already.
set -euo pipefail

works() { bwrap --unshare-all --ro-bind / / true 2>/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo --non-interactive "$@"; fi; }
install_package() { as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq bubblewrap; }

command -v bwrap >/dev/null || install_package || { as_root apt-get update -qq && install_package; }
works && exit

# Since 24.04, Ubuntu lets a program use a user namespace only if its AppArmor profile says so. This lasts until a reboot.
as_root apparmor_parser --replace <<PROFILE || true
abi <abi/4.0>,
profile hermes-bwrap $(realpath "$(command -v bwrap)") flags=(unconfined) {
  userns,
}
PROFILE
works && exit

# This lifts the rule for every program, so it is only for a machine that ends with the job.
[ "$RUNNER_ENVIRONMENT" = github-hosted ] && as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
works
