"""A want of descriptors passes for no other trouble."""
import os
import re
import resource

import pytest

from support.live import cgroup_of, need_bpf, need_cgroups


def messages_at_each_limit(cairn, *arguments):
    """Up to the first limit on descriptors at which all is well."""
    for most in range(4 * os.cpu_count(), 8 * os.cpu_count() + 80):
        result = cairn.record(*arguments, status=None, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (most, most)))
        yield result.stderr
        if result.returncode == 0 and "Too many open files" not in result.stderr:
            return


@pytest.mark.unsanitized
def test_too_few_descriptors_do_not_pass_for_a_missing_cgroup(cairn):
    need_cgroups()
    empty = cgroup_of() / f"cairn-test-{os.getpid()}"
    empty.mkdir()
    try:
        *refusals, _ = messages_at_each_limit(cairn, "-d", 0.01, "--cgroup", empty)
    finally:
        empty.rmdir()
    assert refusals and all("ulimit -n" in refusal for refusal in refusals)


@pytest.mark.unsanitized
@pytest.mark.extended
def test_too_few_descriptors_do_not_pass_for_a_kernel_that_refuses_bpf(cairn):
    need_bpf(cairn)
    for messages in messages_at_each_limit(cairn, "--wall", "--method", "bpf", "true"):
        assert not re.search("refused.*Too many open files", messages)
