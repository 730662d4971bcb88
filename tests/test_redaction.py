import json

import pytest

from pytest_contextbench.redaction import Redactor, without_secrets

SECRET = "hush-0123456789"


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": SECRET},
        {"api_keys": [SECRET]},
        {"default_headers": {"authToken": SECRET}},
        {"default_headers": {"Authorization": f"Bearer {SECRET}"}},
        {"extra_body": {"accessToken": SECRET}},
        {"base_url": f"http://{SECRET}@127.0.0.1/v1"},
        {"base_url": f"http://user:{SECRET}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?api-key={SECRET}&v=1"},
    ],
    ids=lambda settings: json.dumps(settings).replace(SECRET, "X"),
)
def test_a_secret_is_neither_stored_nor_shown(settings):
    assert SECRET not in json.dumps(without_secrets(settings))
    assert Redactor(settings).text(f"It said {SECRET}.") == "It said [redacted]."


def test_settings_that_only_sound_secret_are_kept():
    settings = {"max_tokens": 100, "maxOutputTokens": 5, "base_url": "http://127.0.0.1/v1?version=2026-01-01"}

    assert without_secrets(settings) == settings
