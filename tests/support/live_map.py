"""Asking the live map for data, as its page does."""

import hmac
import json
from urllib.request import ProxyHandler, build_opener


def fetch(url):
    with build_opener(ProxyHandler({})).open(url) as answer:
        return json.load(answer)


def data_url(printed_url):
    url, _, secret = printed_url.partition("#")
    return f"{url}{hmac.new(secret.encode(), fetch(url + 'run').encode(), 'sha256').hexdigest()}/"
