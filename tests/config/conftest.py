from tests.config.scratch import scratch_home  # noqa: F401
