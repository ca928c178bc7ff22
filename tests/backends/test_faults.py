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
    (404, "No endpoints found", {"failed_routing_step": "Filter by Data Policy"}, Trouble.DEAD),
    (404, "No endpoints found for acme/old", {}, Trouble.DEAD),
    (413, "Payload too large", {}, Trouble.OVERFLOW),
    (422, "Unprocessable", {}, Trouble.REJECTED),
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
