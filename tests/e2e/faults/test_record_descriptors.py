"""A want of descriptors passes for no other trouble."""
import os
import re
import resource

import pytest

from support.live import need_bpf
from support.program import capped


def messages_at_each_limit(cairn, *arguments):
    """Up to the first limit on descriptors at which all is well."""
    for most in range(4 * os.cpu_count(), 8 * os.cpu_count() + 80):
        result = cairn.record(*arguments, status=None, **capped(resource.RLIMIT_NOFILE, most))
        yield result.stderr
        if result.returncode == 0 and "Too many open files" not in result.stderr:
            return
    pytest.fail(f"no limit was high enough: {result.stderr}")


@pytest.mark.unsanitized
def test_too_few_descriptors_do_not_pass_for_a_missing_cgroup(cairn, cgroup):
    *refusals, _ = messages_at_each_limit(cairn, "-d", 0.01, "--cgroup", cgroup)
    assert refusals and all("ulimit -n" in refusal for refusal in refusals)


@pytest.mark.unsanitized
@pytest.mark.extended
def test_too_few_descriptors_do_not_pass_for_a_kernel_that_refuses_bpf(cairn):
    need_bpf(cairn)
    *refusals, _ = messages_at_each_limit(cairn, "--wall", "--method", "bpf", "true")
    assert refusals and not re.search("refused.*Too many open files", "".join(refusals))
