"""The fault table, beyond the recorded replies of test_chat.py."""

import json

import pytest

from crossfire.backends.faults import classify
from crossfire.domain.calls import Trouble

TABLE = [
    *((status, "Something broke", {}, Trouble.TRANSIENT) for status in (408, 500, 502, 503, 504, 524, 529)),
    (400, "Unsupported parameter: temperature", {}, Trouble.BAD_PARAMETER),
    (400, "This violates our content policy", {}, Trouble.REJECTED),
    (400, "Provider returned error", {"error_type": "context_length_exceeded"}, Trouble.OVERFLOW),
    (400, "Provider returned error", {"error_type": "refusal"}, Trouble.REJECTED),
    (401, "Missing Authentication header", {}, Trouble.BAD_KEY),
    (401, "Provider returned error", {"provider_name": "Acme"}, Trouble.DEAD),
    (402, "Insufficient credits", {"limit_source": "openrouter_credits"}, Trouble.NO_CREDIT),
    (402, "Insufficient credits", {}, Trouble.NO_CREDIT),
    (402, "Prompt tokens limit exceeded: 9000 > 400", {}, Trouble.NO_CREDIT),
    (402, "You requested up to 8000 tokens, but can only afford 0", {}, Trouble.UNAFFORDABLE),
    (
        402,
        "Too much, given your in-flight requests",
        {"reason": "weight_exceeds_budget", "limit_source": "openrouter_in_flight_budget"},
        Trouble.UNAFFORDABLE,
    ),
    (402, "Budget exceeded", {"limit_source": "openrouter_workspace_budget"}, Trouble.NO_CREDIT),
    (403, "Budget exceeded", {"limit_source": "openrouter_guardrail_budget"}, Trouble.NO_CREDIT),
    (403, "This model is not available in your region", {}, Trouble.REJECTED),
    (404, "No endpoints found", {"failed_routing_step": "Filter by Data Policy"}, Trouble.DATA_POLICY),
    (404, "No endpoints found matching your data policy (Free model training)", {}, Trouble.DATA_POLICY),
    (404, "No endpoints found that satisfy the max price for this request", {}, Trouble.PRICED_OUT),
    (403, "Your organization must be verified to stream this model", {}, Trouble.BAD_PARAMETER),
    (500, "Streaming is not supported", {}, Trouble.BAD_PARAMETER),
    (502, "The upstream is not available, and the stream broke", {}, Trouble.TRANSIENT),
    (404, "No endpoints found for acme/old", {}, Trouble.DEAD),
    (413, "Payload too large", {}, Trouble.OVERFLOW),
    (422, "Unprocessable", {}, Trouble.BAD_PARAMETER),
    (422, "Flagged by moderation", {}, Trouble.REJECTED),
    (400, "API key not valid. Please pass a valid API key.", {}, Trouble.BAD_KEY),
    (400, "Your credit balance is too low", {}, Trouble.NO_CREDIT),
    (429, "insufficient_quota", {"provider_name": "Acme"}, Trouble.DEAD),
    (500, "System role not supported", {}, Trouble.BAD_PARAMETER),
    (429, "Rate limit exceeded", {"limit_source": "openrouter_free_tier_per_minute"}, Trouble.RATE_LIMIT),
    (429, "Too many tokens, please wait before trying again", {}, Trouble.RATE_LIMIT),
]


@pytest.mark.parametrize(("status", "message", "metadata", "trouble"), TABLE)
def test_a_fault_is_the_same_as_a_status_and_inside_a_200(status, message, metadata, trouble):
    body = {"error": {"code": status, "message": message, "metadata": metadata}}
    for sent_as in (status, 200):
        fault = classify(sent_as, body, {})
        assert (fault.trouble, str(fault)) == (trouble, f"{message} (HTTP {status})")


@pytest.mark.parametrize(
    ("body", "window"),
    [
        ({"error": {"message": "too big", "type": "exceed_context_size_error", "n_ctx": 4096}}, 4096),
        ({"error": {"message": "the input is longer than the context length", "code": None}}, None),
        ({"object": "error", "message": "This model's maximum context length is 8,192 tokens."}, 8192),
        ({"error": "Trying to keep the first 9000 tokens when context the overflows."}, None),
        (
            {
                "error": {
                    "message": "Provider returned error",
                    "metadata": {"raw": json.dumps({"error": {"message": "prompt is too long: 9 tokens > 7 maximum"}})},
                }
            },
            7,
        ),
    ],
)
def test_each_servers_words_for_an_overflow(body, window):
    fault = classify(400, body, {})
    assert (fault.trouble, fault.limit) == (Trouble.OVERFLOW, window)


@pytest.mark.parametrize("status", [403, 502, 524])
def test_an_error_page_is_retried_and_named_by_its_title(status):
    fault = classify(status, "<html><title>A\n timeout</title><p>...</p></html>", {"content-type": "text/html"})
    assert (fault.trouble, str(fault)) == (Trouble.TRANSIENT, f"A timeout (HTTP {status})")


@pytest.mark.parametrize(
    ("error", "trouble"),
    [
        ({"code": "server_error"}, Trouble.TRANSIENT),
        ({"code": "rate_limit_exceeded"}, Trouble.RATE_LIMIT),
        ({"http_status": 402}, Trouble.NO_CREDIT),
        ({"code": [], "message": None, "metadata": "none", "availability": 3}, Trouble.TRANSIENT),
    ],
)
def test_odd_codes_inside_a_200(error, trouble):
    assert classify(200, {"error": error}, {}).trouble == trouble


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "120"}, 120),
        ({"retry-after": "Thu, 01 Jan 1970 00:17:10 GMT"}, 30),
        ({"x-ratelimit-reset": "1045000"}, 45),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "inf"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1000.0)
    assert classify(429, {}, headers).retry_after == seconds


EXTRA = {"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs", "input": "THE PROMPT"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([{"error": {"code": 400, "message": "Not here."}}], "Not here."),
        ({"detail": [EXTRA]}, "body.stream_options: Extra inputs"),
        ({"object": "error", "message": {"detail": [EXTRA]}}, "body.stream_options: Extra inputs"),
        ({"errors": [{"code": 7, "message": "One."}, {"message": "Two."}]}, "One.; Two."),
        ({"error": "Bad Request", "message": "Not here."}, "Not here.: Bad Request"),
        ({"fault": {"faultstring": "Not here."}, "user_id": "me"}, "Not here."),
        (["Not here."], "Not here."),
    ],
)
def test_the_message_is_found_in_an_error_of_any_shape(body, message):
    assert str(classify(400, body, {})) == f"{message} (HTTP 400)"


@pytest.mark.parametrize(
    ("error", "refused", "limit"),
    [
        ({"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."}, {"max_tokens"}, None),
        ({"message": "max_tokens is too large: 9000. This model supports at most 4096 completion tokens"}, set(), 4096),
        ({"message": "`max_tokens` must be less than or equal to `8192`, less than the `context_window`"}, set(), 8192),
        ({"message": "max_tokens must be positive", "param": "max_tokens"}, set(), None),
        ({"message": "Only the default (1) value is supported.", "param": "temperature"}, {"temperature"}, None),
        ({"message": "'messages[0].role' does not support 'system' with this model."}, {"system"}, None),
        ({"message": "Developer instruction is not enabled for models/gemma"}, {"system"}, None),
        ({"message": "You must be verified to stream.", "param": "stream"}, {"stream", "stream_options"}, None),
        ({"message": "Streaming completion is not support yet"}, {"stream", "stream_options"}, None),
        ({"message": "No", "metadata": {"raw": '{"error": {"param": "stream"}}'}}, {"stream", "stream_options"}, None),
        ({"detail": [EXTRA]}, {"stream_options"}, None),
    ],
)
def test_what_a_server_refuses_is_named(error, refused, limit):
    fault = classify(400, {"error": error}, {})
    assert (fault.trouble, fault.refused, fault.limit) == (Trouble.BAD_PARAMETER, refused, limit)


@pytest.mark.parametrize(
    ("status", "error", "trouble", "limit"),
    [
        (429, {"message": "See billing.", "type": "insufficient_quota"}, Trouble.NO_CREDIT, None),
        (429, {"message": "See billing.", "code": "project_spend_limit_exceeded"}, Trouble.NO_CREDIT, None),
        (
            429,
            {"message": "Request too large on tokens per min (TPM): Limit 30000, Requested"},
            Trouble.OVERFLOW,
            30000,
        ),
        (429, {"message": "Quota", "details": [{"quotaId": "GenerateRequestsPerDayPerModel"}]}, Trouble.DEAD, None),
        (400, {"message": "max_tokens=9 cannot be greater than max_model_len=8."}, Trouble.OVERFLOW, 8),
    ],
)
def test_what_waiting_cannot_cure_is_not_waited_for(status, error, trouble, limit):
    fault = classify(status, {"error": error}, {})
    assert (fault.trouble, fault.limit) == (trouble, limit)


@pytest.mark.parametrize(
    ("message", "metadata", "headers", "pace"),
    [
        ("Rate limit exceeded: new-account-rpm/a/b", {}, {}, 3),
        ("Rate limit exceeded", {"limit_source": "openrouter_new_account"}, {"x-ratelimit-limit": "10"}, 6),
        ("Rate limit exceeded", {"headers": {"X-RateLimit-Limit": "30"}}, {}, 2),
        ("Reached on requests per min (RPM): Limit 3, Used 3", {}, {}, 20),
        ("At most 2 requests per second", {}, {}, 0.5),
        ("Slow down", {}, {"x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "0"}, 1),
        ("Too many tokens", {}, {"x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "9"}, None),
        ("Slow down", {}, {"x-ratelimit-limit": "1"}, None),
        ("Busy upstream", {"limit_source": "upstream_provider_shared_pool"}, {}, None),
    ],
)
def test_a_stated_rate_limit_gives_a_pace(message, metadata, headers, pace):
    assert classify(429, {"error": {"message": message, "metadata": metadata}}, headers).pace == pace
