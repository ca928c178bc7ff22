"""The browser UI: a thin layer on the service, with its page in static/."""
